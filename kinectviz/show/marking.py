from kinectviz.show.show import Show

notebook_of = Show.annotations  # OLD NAME
