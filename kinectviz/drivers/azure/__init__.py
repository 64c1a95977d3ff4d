"""Holds the driver of the Azure Kinect, which also runs Orbbec's Femtos through their K4A library."""
