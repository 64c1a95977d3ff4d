"""Live inputs: a module or folder for each make of camera, video streams and the demo."""
