"""The model that the user named, with the rows of the data that they named."""

from collections.abc import Sequence
from dataclasses import replace

from fastmlp.data.dataset import Labelled
from fastmlp.explorer.model_views import PROBES, ModelView, PictureView, view_type
from fastmlp.explorer.sources import DataFile, DataSource, OfferedPictures
from fastmlp.features import ImageSpec
from fastmlp.insight import datasets, drawing, mistakes, neurons
from fastmlp.model import Model, PixelInputs, RawInputs
from fastmlp.workflow import evaluate, read_for

MIN_PIXELS = 64
USUAL_WHITES = (1.0, 16.0, 255.0)


def own_views(
    name: str, model: Model, file: DataFile | None, source: DataSource | None, targets: Sequence[str]
) -> list[ModelView]:
    """One for each target."""
    is_bare = not model.pixels and not model.table
    if is_bare and isinstance(source, OfferedPictures):
        return [_bare_on_pictures(name, model, source)]
    if not file:
        return [_bare_on_digits(name, model) if is_bare else view_type(model)(name, model)]
    if isinstance(model.inputs, RawInputs) and not model.inputs.columns:
        model = _with_column_names(model, file, targets)
    notes: list[str] = []
    pieces = read_for(model, file.name, targets, options=file.options, note=notes.append)
    rows = next(pieces)
    if next(pieces, None):
        notes.append(f"Only the first {len(rows):,} rows are tried here. `fastmlp evaluate` scores them all.")
    view = view_type(model)(name, model, {"test": rows}, file.label, notes=notes)
    evaluate(model, rows, note=notes.append, answers=view.answers())
    labels = [name] if len(rows.y) == 1 else [f"{name}: {target}" for target in targets or model.head.targets]
    return [replace(view, label=label, target=target) for target, label in enumerate(labels)]


def _with_column_names(model: Model, file: DataFile, targets: Sequence[str]) -> Model:
    """A network that knows only how many numbers it takes gets the table's other columns, in their order."""
    if not targets:
        raise ValueError("the model does not know its target's name; give it with --target")
    table = file.open().rows.X
    aside = {table.find(name).name for name in targets}
    names = [column.name for column in table.columns if column.name not in aside]
    if len(names) != model.network.sizes[0]:
        raise ValueError(f"the model takes {model.network.sizes[0]:,} columns, but {file.label} has {len(names):,}")
    return replace(model, inputs=RawInputs(names))


def _classifies_pictures(model: Model) -> bool:
    return model.head.classifies and model.network.sizes[-1] > 1


def _bare_on_pictures(name: str, model: Model, source: OfferedPictures) -> ModelView:
    data = source.load()
    rows = data.validation_rows or data.learned
    if not _classifies_pictures(model) or rows.X[0].size != model.network.sizes[0]:
        raise ValueError(f"{name} is no classifier of pictures with {rows.X[0].size:,} values, like {source.label}")
    view = _for_pictures(name, model, rows)
    return replace(view, rows_label=f"{source.label}, with white as {view.spec.high:g}")


def _bare_on_digits(name: str, model: Model) -> ModelView:
    net = model.network
    shape = net.shapes[0] if len(net.shapes[0]) == 3 else neurons.square_shape(net.sizes[0])
    if not _classifies_pictures(model) or not shape or net.sizes[0] < MIN_PIXELS:
        return ModelView(name, model)
    inks, labels = drawing.digit_inks(shape[:2], PROBES)
    rows = Labelled(ImageSpec.of_scale(shape, 1).from_ink(inks), [labels])
    return replace(_for_pictures(name, model, rows), splits={})


def _for_pictures(name: str, model: Model, rows: Labelled) -> PictureView:
    """A Network or an MLP has no record of how its pixels were scaled, so it gets the white that suits it best."""
    given = float(rows.X.max()) or 1.0
    sample = rows.take(datasets.some_rows(len(rows), PROBES))

    def log_loss(white: float) -> float:
        return mistakes.judge(model, sample.X * (white / given), sample.y[0]).scores["log_loss"]

    white = min((given, *USUAL_WHITES), key=log_loss)
    scaled = rows if white == given else replace(rows, X=rows.X.astype("f4") * (white / given))
    inputs = PixelInputs(ImageSpec.of_scale(rows.X.shape[1:], 1 / white))
    return PictureView(name, replace(model, inputs=inputs), {"test": scaled})
