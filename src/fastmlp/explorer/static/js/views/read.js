// Read: a drawing or a picture on its way through a network.

import { alertIn } from "../alerts.js";
import { catalog, modelOptions, packed } from "../catalog.js";
import { ramps } from "../colours.js";
import { ask } from "../connection.js";
import { button, card, clamp, field, fileButton, fill, h, key, lede, numberInput, offer } from "../dom.js";
import { remembered } from "../memory.js";
import { networkDiagram } from "../parts/diagram.js";
import { favouritesPanel, neuronPanel } from "../parts/neuron.js";
import { numberReader } from "../parts/number-reader.js";
import { drawingPad } from "../parts/pad.js";
import { slidingFilter } from "../parts/sliding.js";
import { paint, pictureCanvas } from "../pictures.js";
import { coalesced, inTurn } from "../turns.js";
import { count, fixed } from "../words.js";

// The input is { strokes }, { sample } or { photo }. A filter with no position is shown where it is most active.
const kept = remembered("read", { model: null, input: { sample: 3 }, unit: { layer: 1, neuron: 0 } });

/** Goes to this view, with one of a model's test pictures. */
export function openInRead(model, sample) {
  Object.assign(kept, { model, input: { sample } });
  location.hash = "read";
  scrollTo(0, 0);
}

export function readView(panel) {
  const photoAlert = alertIn(panel);
  const photoTurn = inTurn();
  const models = h("select", { onchange: reopen });
  const layerChoice = h("select", {
    onchange: () => choose(({ neuron }) => ({ layer: Number(layerChoice.value), neuron })),
  });
  const neuronChoice = numberInput(1, 1);
  const neuronField = field("Neuron", neuronChoice, ".inline");
  const pad = drawingPad((strokes) => give({ strokes }));
  const diagram = networkDiagram(choose);
  const sliding = slidingFilter(move);
  const neuron = neuronPanel(h("div.row", field("Layer", layerChoice, ".inline"), neuronField), sliding.element);
  const favourites = favouritesPanel(openFavourite);
  const answer = h("div.answer", { role: "status", "data-test": "answer" });
  const status = h("p.note.busy", { role: "status" });
  const size = h("span.note");
  const evidence = pictureCanvas("The pixels that drove the answer");
  const evidenceKey = h("div");
  const sampleButton = button("Example", () => give({ sample: Math.floor(Math.random() * net.samples) }));
  const numberCard = numberReader(panel);
  let net = null;
  let reading = null;
  let galleryOf = null;
  let awaitedFile = null;

  // Every reading goes through here, so a reply always belongs to the model that is shown.
  const update = alertIn(panel).guard(
    coalesced(async () => {
      if (!net || net.isStale || net.key !== kept.model) await openModel(kept.model);
      const { input, unit } = kept;
      reading = await ask("read", { model: net.key, ...unit, ...input }).catch((error) => abandon(input, error));
      reading.isBlank = input.strokes?.length === 0;
      if (!input.strokes && input === kept.input) pad.show(reading.picture);
      show();
      await showFavourites(unit);
    }),
  );

  async function openModel(model) {
    net = { key: model, ...(await ask("open_reader", { model })) };
    galleryOf = null;
    size.textContent = count(net.parameters, "parameter");
    sampleButton.disabled = !net.samples;
    offer(
      layerChoice,
      net.layers.slice(1).map((layer, i) => [`${i + 1}`, layer === net.layers.at(-1) ? "output" : `${i + 1}`]),
    );
    if (kept.input.sample >= net.samples || (kept.input.photo && !net.has_photo)) pad.clear();
    settle(kept.unit);
  }

  /** A photo that one model took may hold nothing for the next. */
  function abandon(input, error) {
    reading = null;
    if (input.photo && input === kept.input) {
      pad.clear();
      photoAlert.show(error.message);
    }
    throw error;
  }

  async function showFavourites({ layer, neuron: index }) {
    if (galleryOf === `${layer} ${index}`) return;
    galleryOf = `${layer} ${index}`;
    favourites.show(net, { layer }, net.samples && (await ask("favourites", { model: net.key, layer, neuron: index })));
  }

  /** The parts that measure the page come first, while its layout still stands. */
  function show() {
    diagram.show(net, reading);
    sliding.show(net, reading);
    const label = net.classes[reading.answer];
    const truth = reading.truth === undefined ? "" : ` Its true label is ${reading.truth}.`;
    if (reading.isBlank) fill(answer, h("span.note", "The answer follows as you draw."));
    else
      fill(
        answer,
        h(label.length > 3 ? "b.long" : "b", label),
        h("span.note", `is the answer (output ${fixed(reading.outputs[reading.answer])}).${truth}`),
      );
    neuron.show(net, reading);
    paint(evidence, reading.evidence, ramps.signed());
    fill(
      evidenceKey,
      key(["positive", `speaks for ${reading.isBlank ? "it" : label}`], ["negative", "speaks against it"]),
    );
  }

  function settle(wanted) {
    const layer = clamp(wanted.layer, 1, net.layers.length - 1);
    const { kind, shape } = net.layers[layer];
    const position = kind === "conv" && wanted.position < shape[0] * shape[1] ? wanted.position : undefined;
    kept.unit = { layer, neuron: clamp(wanted.neuron, 0, shape.at(-1) - 1), position };
    neuronField.firstChild.textContent = kind === "conv" ? "Filter" : "Neuron";
    neuronChoice.max = shape.at(-1);
    neuronChoice.value = kept.unit.neuron + 1;
    layerChoice.value = layer;
  }

  function choose(change) {
    sliding.stop();
    settle(change(kept.unit));
    update();
  }

  function move(position) {
    settle({ ...kept.unit, position });
    return update();
  }

  function openFavourite(sample, position) {
    settle({ ...kept.unit, position });
    give({ sample });
  }

  function give(input) {
    awaitedFile = null;
    fill(status);
    photoAlert.show();
    kept.input = input;
    update();
  }

  /** The input stays as it is until the server has taken the file. Whatever is chosen meanwhile wins. */
  const openFile = photoAlert.guard(async (file) => {
    awaitedFile = file;
    status.textContent = `Reading ${file.name}…`;
    try {
      await photoTurn(
        async () => awaitedFile === file && ask("open_photo", { model: kept.model, ...(await packed(file)) }),
      );
    } catch (error) {
      if (awaitedFile !== file) return;
      fill(status);
      throw error;
    }
    if (awaitedFile === file) give({ photo: true });
  });

  function reopen() {
    kept.model = models.value;
    if (net) net.isStale = true;
    sliding.stop();
    update();
  }

  fill(
    panel,
    catalog.has_own_reader && numberCard,
    lede(
      "Watch a network read.",
      "Draw a digit, then choose a neuron or a map. Only the convolutional network finds edges first, and then shapes.",
    ),
    h(
      "div.with-side",
      card(
        "",
        field("Network", models),
        pad.element,
        h("div.row", button("Clear", pad.clear), sampleButton, fileButton("Picture…", "image/*", openFile)),
        answer,
        status,
      ),
      card(
        "",
        h("div.row.spread", h("h2", "Every layer’s activations"), size),
        diagram.element,
        key(
          ["text", "active"],
          ["line", "quiet"],
          ["positive", "positive weight", "solid"],
          ["negative", "negative weight", "solid"],
          ["class-0", "what the unit under the pointer sees", "solid"],
        ),
      ),
    ),
    h(
      "div.inside",
      card(
        "What drove the answer",
        h("div.evidence", evidence),
        evidenceKey,
        h("p.note", "Each pixel’s share in the answer’s lead, against a blank page."),
      ),
      neuron.element,
      favourites.element,
    ),
    !catalog.has_own_reader && numberCard,
  );
  neuronChoice.addEventListener("change", () =>
    choose(({ layer }) => ({ layer, neuron: Math.round(neuronChoice.value) - 1 })),
  );
  pad.show(null, kept.input.strokes);
  addEventListener("theme", () => reading && show());

  function enter() {
    offer(models, modelOptions("read"), kept.model);
    reopen();
  }
  return { enter, drop: openFile };
}
