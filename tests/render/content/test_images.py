"""Image layers, arrays that a script gives, and the clipping of any layer."""

import numpy as np
import pytest
from PIL import Image, ImageCms

from kinectviz import FrameSet, KinectVizError, Renderer
from tests.render.scenes import BARE, SIZE, difference, drawn, lit, played, room

EMPTY = {**BARE, "cloud": False}
QUARTERS = np.array([[(255, 0, 0), (0, 255, 0)], [(0, 0, 255), (255, 255, 0)]], np.uint8)


def saved(path, pixels, **options):
    Image.fromarray(np.asarray(pixels, np.uint8)).save(path, **options)
    return path


def bounds(picture):
    """Left, top, right and bottom of what is lit."""
    rows, columns = np.nonzero(lit(picture, 20))
    return columns.min(), rows.min(), columns.max() + 1, rows.max() + 1


def person_in_a_room(**more):
    """A person from column 60 to 140 and row 60 to 180, before a wall that has no reading above row 40."""
    depth, index = np.full(SIZE[::-1], 4000), np.full(SIZE[::-1], 255, np.uint8)
    depth[:40], depth[60:180, 60:140], index[60:180, 60:140] = 0, 2000, 0
    return room(depth, body_index=index, **more)


@pytest.mark.parametrize("more", [{}, {"mirror": True}, {"resolution": 0.25}, {"view": "depth", "dim": 0.5}])
def test_an_image_of_the_pictures_size_is_shown_pixel_for_pixel(tmp_path, more):
    noise = np.random.default_rng(0).integers(0, 256, (*SIZE[::-1], 3))
    assert difference(drawn(room(), effect=saved(tmp_path / "a.png", noise), **BARE, **more), noise).max() <= 1


@pytest.mark.parametrize(
    ("alpha", "param", "expected"),
    [
        (255, {}, (0, 40, 320, 200)),
        (200, {}, (112, 96, 208, 144)),
        (255, {"fit": "cover"}, (0, 0, 320, 240)),
        (255, {"size": 0.5, "x": 0.25, "y": 0.25}, (0, 20, 160, 100)),
        (255, {"size": "0.25,0.5", "fit": "cover"}, (120, 60, 200, 180)),
        (255, {"size": (0.25, 0.5), "fit": "stretch", "x": 1}, (280, 60, 320, 180)),
    ],
)
def test_place_size_and_fit(tmp_path, alpha, param, expected):
    path = saved(tmp_path / "a.png", np.full((10, 20, 4), alpha))
    assert bounds(drawn(room(), effect=path, param=param, **EMPTY)) == expected


@pytest.mark.parametrize("param", [{"size": 0}, {"x": 2}])
def test_an_image_may_vanish(tmp_path, param):
    assert not drawn(room(), effect=saved(tmp_path / "a.png", QUARTERS), param=param, **EMPTY).any()


def test_alpha_blends_and_hidden_colors_leave_no_fringe(tmp_path):
    pixels = np.array([[(255, 0, 0, 128), (0, 255, 0, 0)]])
    param = {"size": 1, "fit": "stretch"}
    picture = drawn(room(), effect=saved(tmp_path / "a.png", pixels), param=param, background="0000ff", **EMPTY)
    assert picture[120, 0] == pytest.approx((128, 0, 127), abs=1)
    assert not picture[..., 1].any()


def test_a_shrunk_image_does_not_flicker(tmp_path):
    stripes = np.indices((1000, 1000))[1] % 2 * 255
    picture = drawn(room(), effect=saved(tmp_path / "a.png", stripes), **EMPTY)
    assert np.abs(picture[20:220, 60:260].astype(int) - 128).max() < 20


def test_exif_turns_the_image(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6  # to be turned clockwise
    picture = drawn(
        room(), effect=saved(tmp_path / "a.png", QUARTERS, exif=exif), param={"fit": "stretch"}, **EMPTY
    )
    assert np.array_equal(picture[::239, ::319], np.rot90(QUARTERS, -1))


def test_a_color_profile_is_honored(tmp_path):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = profile.replace(b"rXYZ", b"____").replace(b"gXYZ", b"rXYZ").replace(b"____", b"gXYZ")
    path = saved(tmp_path / "a.png", [[(255, 0, 0)]], icc_profile=swapped)
    assert drawn(room(), effect=path, **EMPTY)[120, 160] == pytest.approx((0, 255, 0), abs=2)


def test_a_saved_image_is_reloaded_and_a_half_written_one_is_not(tmp_path):
    path = saved(tmp_path / "a.png", [[(255, 0, 0)]])
    whole = saved(
        tmp_path / "b.png", np.random.default_rng(0).integers(0, 2, (99, 99, 1)) * (1, 0, 0) + (0, 255, 0)
    )
    with Renderer(size=SIZE, effect=path, **EMPTY) as renderer:
        for data, color in ((whole.read_bytes()[:900], 0), (whole.read_bytes(), 1)):
            path.write_bytes(data)
            renderer.draw(room())
            assert renderer.read()[120, 160].argmax() == color
            assert bool(renderer._compositor.layers.error) == (color == 0)


@pytest.mark.parametrize("name", ["gone.png", "gone.mp4", "text.png", "text.mp4"])
def test_a_missing_or_wrong_file_is_refused_by_name(tmp_path, name):
    if name.startswith("text"):
        (tmp_path / name).write_text("no picture")
    with pytest.raises(KinectVizError, match=f"Cannot read .*{name}"):
        Renderer(effect=tmp_path / name)


def test_a_drawing_is_not_taken_for_glsl():
    with pytest.raises(KinectVizError, match="Save it as PNG"):
        Renderer(effect="logo.svg")


@pytest.mark.parametrize(
    ("array", "top_left"),
    [
        (QUARTERS, (255, 0, 0)),
        (QUARTERS / 510, (128, 0, 0)),
        (np.array([[True], [False]]), (255, 255, 255)),
        (np.array([[32896], [0]], np.uint16), (128, 128, 128)),
        (np.array([[(0, 255, 0, 51)]], np.uint8), (0, 51, 0)),
        (np.array([[(0, 1, 0, 0.2)]]), (0, 51, 0)),
    ],
)
def test_a_script_gives_an_array_to_an_image_parameter(tmp_path, array, top_left):
    path = tmp_path / "mine.glsl"
    path.write_text(
        "uniform sampler2D art;\nvec4 paint(vec2 uv) { return textureLod(art, vec2(0.25, 0.75), 0.0); }"
    )
    frames = room()
    with Renderer(size=SIZE, effect=path, **EMPTY) as renderer:
        layers = renderer._compositor.layers
        renderer.draw(frames)
        for given, expected in ((array, top_left), (None, (255, 255, 255))):
            layers.give_image("mine.art", given)
            assert layers.follow_files(renderer.settings)
            renderer.draw(frames)
            assert renderer.read()[0, 0] == pytest.approx(expected, abs=1)
            assert not layers.follow_files(renderer.settings)


@pytest.mark.parametrize(
    ("key", "array", "phrase"),
    [("imag", QUARTERS, "Did you mean 'image'"), ("x", QUARTERS, "not an image"), ("image", np.zeros(3), "shape")],
)
def test_a_wrong_array_or_key_is_refused(tmp_path, key, array, phrase):
    with (
        Renderer(effect=saved(tmp_path / "a.png", QUARTERS)) as renderer,
        pytest.raises(KinectVizError, match=phrase),
    ):
        renderer._compositor.layers.give_image(key, array)


@pytest.mark.parametrize("kind", ["image", "glsl"])
@pytest.mark.parametrize("resolution", [1, 0.5])
@pytest.mark.parametrize(
    ("clip", "expected"), [("people", [1, 0, 0]), ("not-people", [0, 1, 1]), ("not-cloud", [0, 0, 1])]
)
def test_a_layer_is_clipped(tmp_path, kind, resolution, clip, expected):
    path = saved(tmp_path / "a.png", np.full((3, 4, 3), (255, 0, 255)))
    if kind == "glsl":
        (path := tmp_path / "a.glsl").write_text("vec4 paint(vec2 uv) { return vec4(1, 0, 1, 1); }")
    picture = drawn(person_in_a_room(), effect=path, param={"clip": clip}, resolution=resolution, **BARE)
    person_wall_and_gap = picture[[120, 120, 20], [100, 220, 160]]
    assert (person_wall_and_gap == (255, 0, 255)).all(axis=1).tolist() == expected


def test_a_source_of_only_color_says_how_to_find_its_people(caplog):
    played([FrameSet.from_arrays(color=np.zeros((8, 8, 3), np.uint8))] * 2, effect="cutout")
    assert caplog.text.count("The layer cutout finds no people") == 1


def test_particles_are_clipped_too():
    people, rest, everywhere = (
        drawn(person_in_a_room(), effect="voxels", param={"clip": clip}, **EMPTY)
        for clip in ("people", "not-people", "none")
    )
    assert people[70:170, 70:130].any()
    assert not people[:, 150:].any()
    assert not rest[70:170, 70:130].any()
    assert difference(people.astype(int) + rest, everywhere).max() <= 2


@pytest.mark.parametrize("mirror", [False, True])
def test_the_silhouette_and_the_cutout_lie_over_the_person(mirror):
    color = np.dstack([*np.indices(SIZE[::-1]) % 2 * 255, np.full(SIZE[::-1], 255)]).astype(np.uint8)
    frames, left = person_in_a_room(color=color), 180 if mirror else 60
    silhouette = drawn(frames, effect="silhouette", param={"color": "#ff0000"}, mirror=mirror, **EMPTY)
    assert bounds(silhouette) == pytest.approx((left, 60, left + 80, 180), abs=2)
    assert silhouette[120, left + 40].tolist() == [255, 0, 0]
    cutout = drawn(frames, effect="cutout", mirror=mirror, resolution=0.5, **EMPTY)
    assert bounds(cutout) == pytest.approx((left, 60, left + 80, 180), abs=2)
    inside = np.s_[70:170, left + 10 : left + 70]
    assert difference(cutout, color[:, ::-1] if mirror else color)[inside].max() <= 3
    halved = drawn(frames, effect="silhouette", param={"size": 0.5}, mirror=mirror, **EMPTY)
    assert bounds(halved) == pytest.approx((80 + left / 2, 90, 120 + left / 2, 150), abs=2)
