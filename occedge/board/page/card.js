// A room's tile on the board.

import { STUFFY_PPM, element, forecastBars, heldFor, icon, known, number, span, statusLine } from "./parts.js";

const LONG_NAME = 20;

export function drawCard(node, room) {
  node.dataset.status = room.status;
  node.replaceChildren(
    span(
      "title",
      element("span", { class: room.name.length > LONG_NAME ? "name long" : "name", dir: "auto", title: room.name }, room.name),
      room.faults > 0 && element("span", { class: "fault", title: "Something needs attention" }, icon("warning"), "Check"),
      room.origin && span("origin", room.origin),
    ),
    statusLine(room),
    span("when", heldFor(room)),
    element("span", { class: "when", title: room.note }, room.note),
    span("figures", people(room), air(room)),
    room.forecast?.length ? forecastBars(room.forecast, 2) : span("forecast"),
  );
}

const strong = (text) => element("strong", {}, text);

function people({ status, people, capacity }) {
  if (status === "occupied" && known(people)) {
    const unit = capacity ? ` of ${capacity}` : "";
    return span("people", strong(number(people)), `${unit} ${people === 1 && !capacity ? "person" : "people"}`);
  }
  return capacity > 0 && span("people", strong(number(capacity)), capacity === 1 ? " seat" : " seats");
}

function air({ co2 }) {
  const stuffy = co2 >= STUFFY_PPM;
  return known(co2) && span(stuffy ? "co2 stuffy" : "co2", stuffy && icon("warning"), strong(number(co2)), " ppm CO₂");
}
