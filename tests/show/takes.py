from tests.recording import takes
from tests.render.scenes import lone_hand, room


def numbered_set(number, has_person=True):
    """Its depth says its number."""
    return room(2000 + 10 * number, bodies=[lone_hand((0, 0, 1.5))] if has_person else [], time=number / 30)


def number_of(frames):
    return (int(frames.depth.millimeters[0, 0]) - 2000) // 10


def write_take(path, has_person=bool, numbers=range(60)):
    return takes.write_take(path, (numbered_set(number, has_person(number)) for number in numbers))
