"""The steps that all skeleton formats share.

A reader makes a `SkeletonFile`, fills one row for each body in each frame (`body_rows`), and calls
`gathering.gather`. That converts the rows to camera space (`space`), groups them into frames and stamps them
(`times`). A `SkeletonRecording` then serves the frames.
"""
