// Plane: problems with two inputs, where every neuron's whole behaviour is one picture.

import { alertBox, fill, h, key, lede } from "../dom.js";
import { BY_HAND, dataForm, POINT_SETS } from "../parts/data-form.js";
import { designForm } from "../parts/design-form.js";
import { placing } from "../parts/placing.js";
import { planeMap } from "../parts/plane-map.js";
import { planeNetwork } from "../parts/plane-network.js";
import { runner } from "../parts/runner.js";

export function planeView(panel) {
  const alert = alertBox();
  const forms = {
    data: dataForm(panel, alert, reset, { pointSets: [...POINT_SETS, ...BY_HAND], plane: true }),
    design: designForm(reset, { mostNeurons: 16 }),
  };
  const hand = placing(reset);
  const map = planeMap(hand.place);
  const title = h("h2");
  let enlarged = null;
  const network = planeNetwork((chosen) => {
    enlarged = chosen;
    bench.draw();
  });

  const bench = runner("plane", panel, alert, forms, {
    chartHeight: 170,
    data: () => hand.complete(forms.data.value()),
    start(facts, sizes) {
      enlarged = null;
      map.setScene(hand.scene(facts) ?? facts);
      network.start(facts, sizes);
    },
    draw(frame) {
      title.textContent = enlarged?.name ?? (frame.classes ? "Decision surface" : "Predicted surface");
      if (enlarged) map.showSurface(frame.neurons[enlarged.layer][enlarged.neuron]);
      else map.showAnswers(frame);
      network.show(frame);
    },
  });

  async function reset() {
    const isBuilt = await bench.reset();
    if (!isBuilt && hand.scene()) map.setScene(hand.scene());
    map.element.classList.toggle("stale", !isBuilt && !hand.scene());
  }

  fill(
    panel,
    lede("See all of a small network.", "Each neuron of the first layer draws one soft line across the plane. Later layers combine those into shapes."),
    h("div.with-side.forms",
      h("div.stack", forms.data.element, forms.design.element),
      h("div.stack", bench.controls,
        h("div.plane-views",
          h("div.card", title, hand.element, map.element, map.legend),
          h("div.card", h("h2", "Each neuron’s own surface"), network.element,
            key(["positive", "positive"], ["negative", "negative"]), h("p.note", "Lines are weights. Choose a neuron to see it large, and again to go back."))),
        bench.charts, bench.takeaway)),
  );
  bench.controls.append(alert.element);

  return () => {
    forms.data.refresh();
    bench.draw();
  };
}
