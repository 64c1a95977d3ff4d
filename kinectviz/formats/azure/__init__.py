"""Reads the .mkv recordings of Azure Kinect and Orbbec Femto cameras."""
