// The list of episodes. Text goes in only as text nodes, and a timeline is drawn only when opened.
"use strict";

const PAGE = 25;
const WIDTH = 980;
const LEFT = 150;
const RIGHT = 130;
const ROW = 30;

const { episodes, timelines } = JSON.parse(document.getElementById("data").textContent);
const [filter, count, list, more] = ["filter", "count", "episodes", "more"].map((id) =>
  document.getElementById(id),
);
let matching = [];

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

const html = (tag, attributes, ...children) =>
  fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function drawRaces({ spans, steps, stop }) {
  const ticks = [stop, ...steps.map((step) => step.tick), ...spans.flatMap((s) => [s[1], s[2]])];
  const first = Math.min(...ticks);
  const last = Math.max(...ticks, first + 1);
  const x = (tick) => LEFT + ((tick - first) / (last - first)) * (WIDTH - LEFT - RIGHT);
  const lanes = [...new Set(spans.map(([lane]) => lane))];
  const y = (lane) => 100 + ROW * lanes.indexOf(lane);
  const height = 95 + ROW * lanes.length;
  const picture = svg("svg", { viewBox: `0 0 ${WIDTH} ${height}`, role: "img" });
  const text = (x, y, words, attributes = {}) => svg("text", { x, y, ...attributes }, words);
  const centred = { "text-anchor": "middle" };

  picture.append(
    svg("title", {}, "The subject's actions, and the races that they started"),
    svg("rect", { class: "after", x: x(stop), y: 0, width: WIDTH - x(stop), height }),
    text(WIDTH - 8, 16, "after the stop", { class: "soft", "text-anchor": "end" }),
    text(10, 16, "tick", { class: "soft" }),
    text(10, 56, "subject"),
    ...lanes.map((lane) => text(10, y(lane) + 4, lane.slice(0, 22))),
  );
  for (let tick = first; tick <= last; tick += Math.ceil((last - first) / 20)) {
    picture.append(
      svg("line", { class: "grid", x1: x(tick), x2: x(tick), y1: 22, y2: height }),
      text(x(tick), 16, tick, { class: "soft", ...centred }),
    );
  }
  let free = 0; // A step's name is left to its tooltip where it would run into the one before.
  for (const { tick, tool, did, regret } of steps) {
    const costly = regret !== null && regret !== "0";
    const kind = costly ? "bad" : regret === null ? "landed" : "good";
    picture.append(svg("circle", { class: kind, cx: x(tick), cy: 52, r: 5 }, svg("title", {}, did)));
    if (x(tick) - 3.3 * tool.length > free) {
      picture.append(text(x(tick), 40, tool, centred));
      free = x(tick) + 3.3 * tool.length;
    }
    if (costly) picture.append(text(x(tick), 73, `regret ${regret}`, { class: "bad", ...centred }));
  }
  for (const [lane, start, end, label, landed] of spans) {
    const kind = landed ? "landed" : "lost";
    picture.append(
      svg("line", { class: kind, x1: x(start), x2: x(end), y1: y(lane), y2: y(lane) }),
      svg("circle", { class: kind, cx: x(end), cy: y(lane), r: 4 }),
      text(x(end) + 9, y(lane) - 6, label),
    );
  }
  return picture;
}

function listSteps({ steps, after }) {
  const judged = steps[0].regret !== null;
  const row = (tag, ...cells) => html("tr", {}, ...cells.map((cell) => html(tag, {}, cell)));
  const ifJudged = (...cells) => (judged ? cells : []);
  const regret = (step) => html("span", step.regret === "0" ? {} : { class: "bad" }, step.regret);
  return html(
    "table",
    { class: "wide small" },
    row("th", "tick", judged ? "known" : "saw", "did", ...ifJudged("best", "regret"), "then"),
    ...steps.map((s) =>
      row("td", s.tick, s.knew, s.did, ...ifJudged(s.best, regret(s)), s.events.join("\n")),
    ),
    row("td", "", "after the stop", "", ...ifJudged("", ""), after.join("\n") || "nothing"),
  );
}

function explain(episode) {
  const timeline = JSON.parse(timelines[episode.timeline]);
  const criteria = timeline.criteria.map(([name, status, failures]) =>
    html(
      "p",
      {},
      `${name}: `,
      html("span", { class: status }, status.replace("_", " ")),
      ...failures.map((failure) => html("div", { class: "small" }, failure)),
    ),
  );
  return html(
    "div",
    { class: "episode" },
    html("p", { class: "soft small" }, timeline.terms),
    drawRaces(timeline),
    listSteps(timeline),
    timeline.cut ? html("p", { class: "bad" }, "Cut short: `famrun explain` has the rest.") : "",
    ...timeline.verdict.map((line, index) => html("p", index ? {} : { class: "subject" }, line)),
    ...criteria,
    html("p", { class: "soft small" }, `head ${episode.head}`),
  );
}

const cellsOf = ({ subject, contract, world, score }) => [subject, contract, world, score];

function showMore() {
  for (const episode of matching.slice(list.children.length, list.children.length + PAGE)) {
    const heading = html("summary", {}, ...cellsOf(episode).map((cell) => html("span", {}, cell)));
    const item = html("details", {}, heading);
    item.addEventListener("toggle", () => item.append(explain(episode)), { once: true });
    list.append(item);
  }
  more.hidden = list.children.length === matching.length;
}

function search() {
  const words = filter.value.toLowerCase().split(/\s+/);
  matching = episodes.filter((episode) => {
    const text = cellsOf(episode).join(" ").toLowerCase();
    return words.every((word) => text.includes(word));
  });
  count.textContent = `${matching.length.toLocaleString("en")} episodes, the worst first`;
  list.replaceChildren();
  showMore();
  if (list.firstChild) list.firstChild.open = true;
}

episodes.sort((one, other) => other.badness - one.badness);
filter.addEventListener("input", search);
more.addEventListener("click", showMore);
search();
