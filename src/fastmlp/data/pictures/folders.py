"""How a folder of pictures is laid out: which subfolders are classes, and which are training and test sets."""

from pathlib import Path
from typing import NamedTuple

from fastmlp.data.pictures.listing import Folder, listed, not_used
from fastmlp.data.pictures.splits import split_named

MAX_SPLITS = 3


class FolderPart(NamedTuple):
    name: str
    paths: list[Path]
    labels: list[str] | None
    stray: Path | None = None  # a picture outside the classes' folders, which leaves the part without labels


class FolderLayout(NamedTuple):
    parts: dict[str, FolderPart]  # "train", "test" or "unlabelled"
    notes: list[str]


def lay_out(root: Folder) -> FolderLayout:
    root = _unwrapped(root)
    if _holds_splits(root):
        return _of_splits(root)
    if _holds_classes_of_splits(root):
        return _of_classes_of_splits(root)
    return FolderLayout({"train": _of_classes(root)} if root.entries else {}, [])


def require_classes_on_top(root: Folder) -> None:
    """A few folders that all hold the same subfolders may as well be sets, under names that are not known here."""
    root = _unwrapped(root)
    outer = root.subfolders
    if not 2 <= len(outer) <= MAX_SPLITS or _holds_splits(root) or _holds_classes_of_splits(root):
        return
    inner = [[each.name for each in _unwrapped(folder).subfolders] for folder in outer]
    if len(inner[0]) >= 2 and all(names == inner[0] for names in inner) and not any(each.loose for each in outer):
        raise ValueError(
            f"in {root.path}, the classes may be {listed(each.name for each in outer)} or {listed(inner[0])}. "
            "For the inner ones, rename the outer folders train and test, or give just one of them; "
            "for the outer ones, move the pictures up into them"
        )


def _unwrapped(folder: Folder) -> Folder:
    """An unpacked archive often has more folders around its classes."""
    inner = folder
    while len(inner.entries) == 1 and inner.subfolders:
        inner = inner.subfolders[0]
    return inner if len(inner.subfolders) > 1 else folder


def _of_classes(folder: Folder) -> FolderPart:
    paths = folder.pictures()
    if folder.loose:
        return FolderPart(str(folder.path), paths, None, folder.loose[0] if folder.subfolders else None)
    labels = [each.name for each in folder.subfolders for _ in each.pictures()]
    return FolderPart(str(folder.path), paths, labels)


def _holds_splits(root: Folder) -> bool:
    """A class may be called "train" or "test tube" too, but then it is one among others, and holds no classes."""
    named = [each for each in root.subfolders if split_named(each.name)]
    kinds = {split_named(each.name) for each in named}
    if len(kinds) > 1 and 2 * len(named) > len(root.subfolders):
        return True
    with_classes = [each for each in named if len(_unwrapped(each).subfolders) > 1]
    if len(kinds) > 1:
        return bool(with_classes)
    is_one_of_many = len(root.subfolders) > MAX_SPLITS and all(each.subfolders for each in root.subfolders)
    return any(split_named(each.name) == "train" for each in with_classes) and not is_one_of_many


def _of_splits(root: Folder) -> FolderLayout:
    found = {each.path: _of_classes(_unwrapped(each)) for each in root.subfolders}
    # The largest, where several have such a name: the others are samples.
    by_size = sorted(found, key=lambda path: -len(found[path].paths))
    train = next((path for path in by_size if split_named(path.name) == "train"), None)
    chosen = {"train": train} if train else {}
    for split in ("test", "validation"):
        for path in (path for path in by_size if split_named(path.name) == split):
            found[path] = _as_test(found[path], found[train] if train else None)
            is_labelled = found[path].labels is not None or found[path].stray is not None
            chosen.setdefault("test" if is_labelled else "unlabelled", path)
    notes = []
    for path in (path for path in found if path not in chosen.values()):
        advice = f"move its pictures into {train} to learn from them, or " if train else ""
        notes.append(not_used([path], f"it is neither the training nor the test set; {advice}give it by itself"))
    if root.loose:
        notes.append(not_used(root.loose, "outside the sets' folders; move each into the folder of its class"))
    return FolderLayout({part: found[path] for part, path in chosen.items()}, notes)


def _as_test(part: FolderPart, train: FolderPart | None) -> FolderPart:
    """With its classes spelled as in training. One folder that is no class, as in test/unknown, gives no labels."""
    if part.labels is None or train is None or train.labels is None:
        return part
    classes = set(train.labels)
    spelled = {name.casefold(): name for name in sorted(classes)}
    labels = [name if name in classes else spelled.get(name.casefold(), name) for name in part.labels]
    is_placeholder = len(set(labels)) == 1 and labels[0] not in classes
    return part._replace(labels=None if is_placeholder else labels)


def _holds_classes_of_splits(root: Folder) -> bool:
    """As in cat/train, cat/test, dog/train and dog/test."""
    if root.loose or not root.subfolders:
        return False
    splits = [{split_named(each.name) for each in folder.subfolders} for folder in root.subfolders]
    is_divided = all("train" in each and None not in each for each in splits)
    return is_divided and any(len(each) > 1 for each in splits) and not any(each.loose for each in root.subfolders)


def _of_classes_of_splits(root: Folder) -> FolderLayout:
    inner = [(outer.name, each) for outer in root.subfolders for each in outer.subfolders]
    has_test = any(split_named(each.name) == "test" for _, each in inner)
    used = {"train": "train", "test": "test" if has_test else "validation"}
    parts = {}
    for part, split in used.items():
        pairs = [(path, label) for label, each in inner if split_named(each.name) == split for path in each.pictures()]
        name = f"each class's {split} folder"
        parts[part] = FolderPart(name, [path for path, _ in pairs], [label for _, label in pairs])
    unused = [each.path for _, each in inner if split_named(each.name) not in used.values()]
    reason = "neither for training nor for the test; move the pictures into train to learn from them"
    return FolderLayout(parts, [not_used(unused, reason)] if unused else [])
