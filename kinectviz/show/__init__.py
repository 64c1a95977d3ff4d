"""A running show: its loop, scenes, commands and inputs. It needs no window."""
