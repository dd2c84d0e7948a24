r"""Cuts the polygons of a mesh into triangles."""
import numpy as np

from torch_geometric.io._formats.lines import Lines

MAX_CONCAVE_CORNERS = 10_000  # The time grows with the square of this.


def triangulate(corners: np.ndarray, counts: np.ndarray, lines: Lines,
                pos: np.ndarray | None = None) -> np.ndarray:
    r"""Takes the corners of all faces in a row, and returns :obj:`[3, *]`.

    Faces come by their number of corners. Among those of one size, all first
    triangles come before all second ones.
    """
    starts = counts.cumsum() - counts
    order = counts.argsort(kind='stable')
    sizes, firsts = np.unique(counts[order], return_index=True)
    parts = [np.empty((0, 3), dtype=np.int64)]
    for size, faces in zip(sizes, np.split(order, firsts[1:]), strict=False):
        if size < 3:
            continue
        polygons = corners[starts[faces, None] + np.arange(size)]
        cuts = _fans(polygons)
        if size > 3 and pos is not None and pos.shape[1] >= 2:
            flat = _flatten(pos[polygons])
            folded = np.flatnonzero(_folds(flat))
            if size > MAX_CONCAVE_CORNERS and len(folded) > 0:
                raise lines.error(
                    faces[folded[0]], f"a concave face may have up to "
                    f"{MAX_CONCAVE_CORNERS} corners. Triangulate the mesh")
            if size == 4:  # Unless its sides cross, the other diagonal fits.
                turned = np.roll(flat[folded], 1, axis=1)
                folded = folded[~_folds(turned - turned[:, :1])]
                cuts[folded] = _fans(np.roll(polygons[folded], 1, axis=1))
            else:
                for i in folded:
                    cuts[i] = polygons[i][_clip_ears(flat[i])]
        parts.append(cuts.swapaxes(0, 1).reshape(-1, 3))
    return np.ascontiguousarray(np.concatenate(parts).T)


def _fans(polygons: np.ndarray) -> np.ndarray:
    second = np.arange(1, polygons.shape[1] - 1)
    return polygons[:, np.stack([0 * second, second, second + 1], axis=1)]


def _flatten(points: np.ndarray) -> np.ndarray:
    r"""Lays each polygon in the complex plane, anticlockwise, from zero."""
    points = points[..., :3].astype(float)
    points = points - points[:, :1]
    views = points + 1j * np.roll(points, -1, axis=2)  # Along each axis.
    areas = _turn(views[:, :-1], views[:, 1:]).sum(axis=1)
    each, best = np.arange(len(points)), np.abs(areas).argmax(axis=1)
    flat = views[each, :, best]
    return np.where(areas[each, best, None] < 0, flat.conj(), flat)


def _turn(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (first.conjugate() * second).imag


def _folds(flat: np.ndarray) -> np.ndarray:
    r"""Whether a triangle of the fan lies the wrong way round."""
    areas = _turn(flat[:, 1:-1], flat[:, 2:])
    return areas.min(axis=1) < -1e-5 * areas.max(axis=1)


def _clip_ears(points: np.ndarray) -> np.ndarray:
    left, cuts = list(range(len(points))), []
    place = misses = 0
    while len(left) > 3 and misses < len(left):
        ear = [left[(place + step) % len(left)] for step in (-1, 0, 1)]
        if _is_ear(points[ear], points):
            cuts.append(ear)
            del left[place]
            place, misses = (place - 1) % len(left), 0
        else:
            place, misses = (place + 1) % len(left), misses + 1
    # A polygon that crosses itself may run out of ears.
    rest = _fans(np.array([left]))[0]
    return np.concatenate([np.array(cuts, dtype=int).reshape(-1, 3), rest])


def _is_ear(ear: np.ndarray, points: np.ndarray) -> bool:
    a, b, c = ear
    if _turn(b - a, c - b) <= 0:
        return False
    for start, end in ((c, a), (a, b), (b, c)):
        points = points[_turn(end - start, points - start) >= 0]
    return bool((points[:, None] == ear).any(axis=1).all())
