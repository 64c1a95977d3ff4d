<?xml version="1.0" encoding="UTF-8"?>
<!-- Over the SDK's own settings, which search the network and write logs. Level 5 is off. -->
<Config>
    <ConfigStandardVersion>1.1</ConfigStandardVersion>
    <Log>
        <FileLogLevel>5</FileLogLevel>
        <ConsoleLogLevel>5</ConsoleLogLevel>
    </Log>
    <Device>
        <EnumerateNetDevice>false</EnumerateNetDevice>
    </Device>
</Config>
