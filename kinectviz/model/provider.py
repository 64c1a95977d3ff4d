from kinectviz.model.described import Described

Provider = Described  # OLD
