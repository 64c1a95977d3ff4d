from kinectviz.sources.paced_sets import IteratedSets

IterableSource = IteratedSets  # OLD
