// Plane: problems with two inputs, where every neuron's whole behaviour is one picture.

import { fill, h, key, lede } from "../dom.js";
import { dataForm, POINT_SETS } from "../parts/data-form.js";
import { designForm } from "../parts/design-form.js";
import { BY_HAND, placing } from "../parts/placing.js";
import { planeMap } from "../parts/plane-map.js";
import { planeNetwork } from "../parts/plane-network.js";
import { runner } from "../parts/runner.js";

export function planeView(panel) {
  const follow = () => training.follow();
  const hand = placing(follow);
  const forms = {
    data: hand.completing(dataForm(panel, follow, { pointSets: [...POINT_SETS, ...BY_HAND], plane: true })),
    design: designForm(panel, follow, { maxNeurons: 16 }),
  };
  const map = planeMap(hand.place);
  const title = h("h2");
  let scene = null;
  let enlarged = null;
  const network = planeNetwork((chosen) => {
    enlarged = chosen;
    training.draw();
  });

  const training = runner("plane", panel, forms, {
    chartHeight: 170,
    start({ data, facts, layers }) {
      enlarged = null;
      scene = hand.scene(data, facts) ?? facts;
      network.start(facts, layers);
    },
    draw(frame) {
      title.textContent = enlarged?.name ?? (frame.classes ? "Decision surface" : "Predicted surface");
      map.element.classList.remove("stale");
      if (enlarged) map.showNeuron(scene, frame.neurons[enlarged.layer][enlarged.neuron]);
      else map.showAnswers(scene, frame);
      network.show(frame);
    },
    drawRefused() {
      if (hand.scene()) map.showPoints(hand.scene());
      else map.element.classList.add("stale");
    },
  });

  fill(
    panel,
    lede(
      "See all of a small network.",
      "Each neuron of the first layer draws one soft line across the plane. Later layers combine those into shapes.",
    ),
    h(
      "div.with-side.forms",
      h("div.stack", forms.data.element, forms.design.element),
      h(
        "div.stack",
        training.controls,
        h(
          "div.plane-views",
          h("div.card", title, map.element, hand.element, map.legend),
          h(
            "div.card",
            h("h2", "Each neuron’s own surface"),
            network.element,
            key(["positive", "positive"], ["negative", "negative"]),
            h("p.note", "Lines are weights. Choose a neuron to see it large, and again to go back."),
          ),
        ),
        training.charts,
        training.takeaway,
      ),
    ),
  );
  return { enter: training.enter, drop: forms.data.upload };
}
