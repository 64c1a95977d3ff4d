"""What video files, streams and Azure takes share."""
