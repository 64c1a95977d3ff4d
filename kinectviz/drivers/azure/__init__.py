"""The Azure Kinect, and Orbbec's Femtos through their K4A library."""
