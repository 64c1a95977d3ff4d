"""Reads and writes folders of depth and color images, in the layouts of data sets and capture apps.

`reader` opens a folder. `image_names` finds its images, `timing` and `tum_lists` their times, and
`calibration_files` their lenses. `captures` knows the layouts of particular apps.
"""
