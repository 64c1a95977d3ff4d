from kinectviz.cli.main import main

raise SystemExit(main())
