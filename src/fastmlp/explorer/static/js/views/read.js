// Read: a drawing or a picture on its way through a network.

import { modelOptions, packed } from "../catalogue.js";
import { ramps } from "../colours.js";
import { acceptDrops, alertBox, button, card, clamp, field, fileButton, fill, h, key, lede, numberInput, offer } from "../dom.js";
import { ask, coalesced } from "../line.js";
import { networkDiagram } from "../parts/diagram.js";
import { favouritesPanel, neuronPanel } from "../parts/neuron.js";
import { drawingPad } from "../parts/pad.js";
import { paint, pictureCanvas } from "../pictures.js";
import { count, fixed } from "../words.js";

export function readView(panel) {
  const alert = alertBox();
  let [net, reading, photo, galleryOf] = [null, null, null, null];
  let [input, chosen] = [{ sample: 3 }, { layer: 1, neuron: 0 }];

  const models = h("select", { onchange: () => reopen() });
  const layerChoice = h("select", { onchange: () => choose((old) => ({ ...old, layer: Number(layerChoice.value) })) });
  const neuronChoice = numberInput(1, 1);
  neuronChoice.addEventListener("change", () => choose((old) => ({ ...old, neuron: Math.round(neuronChoice.value) - 1 })));
  const pad = drawingPad((strokes) => give({ strokes }));
  const diagram = networkDiagram(choose);
  const neuron = neuronPanel(h("div.row", field("Layer", layerChoice, ".inline"), field("Neuron", neuronChoice, ".inline")));
  const favourites = favouritesPanel((sample) => give({ sample }));
  const [answer, size] = [h("div.answer", { role: "status", "data-test": "answer" }), h("span.note")];
  const [evidence, evidenceKey] = [pictureCanvas("The pixels that drove the answer"), h("div")];
  const sampleButton = button("Example", () => give({ sample: Math.floor(Math.random() * net.samples) }));

  // Every request goes through here, so a reply always belongs to the model that is shown.
  const update = alert.guard(coalesced(async () => {
    if (!net || net.stale || net.key !== models.value) await openModel(models.value);
    if (input.photo && photo.sentTo !== net) await sendPhoto();
    const [model, asked, place] = [net.key, input, chosen];
    reading = await ask("read", { model, ...place, ...asked });
    reading.isBlank = asked.strokes?.length === 0;
    if (!asked.strokes && asked === input) pad.show(reading.picture);
    show();
    if (galleryOf !== place) favourites.show(net, net.samples && (await ask("favourites", { model, ...(galleryOf = place) })));
  }));

  async function openModel(model) {
    net = { key: model, ...(await ask("open_reader", { model })) };
    size.textContent = count(net.parameters, "parameter");
    sampleButton.disabled = !net.samples;
    offer(layerChoice, net.sizes.slice(1).map((_, i) => [`${i + 1}`, i === net.sizes.length - 2 ? "output" : `${i + 1}`]));
    if (input.sample >= net.samples) {
      pad.show(null);
      input = { strokes: [] };
    }
    settle(chosen);
  }

  async function sendPhoto() {
    try {
      await ask("open_photo", { model: net.key, ...(await packed(photo.file)) });
      photo.sentTo = net;
    } catch (error) {
      input = { strokes: [] };
      throw error;
    }
  }

  function show() {
    const label = net.classes[reading.answer];
    const truth = reading.truth === undefined ? "" : ` Its true label is ${reading.truth}.`;
    if (reading.isBlank) fill(answer, h("span.note", "The answer follows as you draw."));
    else fill(answer, h(label.length > 3 ? "b.long" : "b", label), h("span.note", `is the answer (output ${fixed(reading.outputs[reading.answer])}).${truth}`));
    diagram.show(net, reading);
    neuron.show(net, reading);
    paint(evidence, reading.evidence, ramps.signed());
    fill(evidenceKey, !reading.isBlank && key(["positive", `speaks for ${label}`], ["negative", "speaks against it"]));
  }

  function settle(wanted) {
    const layer = clamp(wanted.layer, 1, net.sizes.length - 1);
    chosen = { layer, neuron: clamp(wanted.neuron, 0, net.sizes[layer] - 1) };
    Object.assign(neuronChoice, { value: chosen.neuron + 1, max: net.sizes[layer] });
    layerChoice.value = layer;
  }

  function choose(change) {
    settle(change(chosen));
    update();
  }

  function give(newInput) {
    input = newInput;
    update();
  }

  function openFile(file) {
    photo = { file };
    give({ photo: true });
  }

  function reopen() {
    if (net) net.stale = true;
    update();
  }

  fill(
    panel,
    lede("Watch a network read.", "Each neuron weighs the layer before it, adds a bias and squashes the sum. Draw a digit, then choose a neuron."),
    alert.element,
    h("div.with-side",
      card("", field("Network", models), pad.element, h("div.row", button("Clear", pad.clear), sampleButton, fileButton("Picture…", "image/*", openFile)), answer),
      card("", h("div.row.spread", h("h2", "Every layer’s activations"), size), diagram.element,
        key(["text", "active"], ["line", "quiet"], ["positive", "positive weight", "solid"], ["negative", "negative weight", "solid"]))),
    h("div.inside",
      card("What drove the answer", h("div.evidence", evidence), evidenceKey, h("p.note", "Each pixel’s share in the answer’s lead, against a blank page.")),
      neuron.element,
      favourites.element),
  );
  acceptDrops(panel, openFile);
  addEventListener("theme", () => reading && show());

  return () => {
    offer(models, modelOptions((model) => model.pictures));
    reopen();
  };
}
