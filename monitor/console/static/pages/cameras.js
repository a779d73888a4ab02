import { actions } from "../actions.js";
import { Refusal, get, incidentsOf, link } from "../api.js";
import { chart, legend, sparkline } from "../chart.js";
import { h } from "../dom.js";
import { ago, duration, number, words } from "../format.js";
import {
  choices,
  empty,
  facts,
  heading,
  incidentList,
  pager,
  panel,
  pill,
  search,
  section,
  silenced,
  tags,
} from "../parts.js";
import { picture } from "../picture.js";
import { learnedWeek } from "../week.js";
import { zonePanel } from "./zones.js";

const PAGE = 24;
const TONES = { watching: "good", learning: "info", idle: "", ended: "", retired: "", gone: "" };

export const isInTrouble = (state) => !(state in TONES);
export const overlayChoice = () => choices("plain", { "": "Heat map", yes: "Picture only" });

function state(camera) {
  const { firing, state, progress } = camera;
  const text = state === "learning" ? `learning ${Math.floor(100 * progress)}%` : words(state);
  const own =
    firing && state === "watching" ? pill("outlier", "critical") : pill(text, TONES[state] ?? "warning");
  const isArmed = camera.is_sending && Object.values(camera.zones).includes(true);
  const guard =
    camera.intruded?.length > 0 ? pill("intrusion", "critical") : isArmed && pill("armed", "good");
  return h("span.states", own, guard, silenced(camera));
}

const pictureTitle = ({ preview }) =>
  !preview ? "Picture" : preview.is_live ? "Now" : `Last picture, ${duration(preview.age)} ago`;

function screen(camera, overlays = true) {
  const isLive = camera.preview?.is_live;
  const alt = `${camera.name}: ${pictureTitle(camera)}`;
  return h(`.shown.${isLive ? "" : "old"}`, picture(camera.preview, alt, { overlays: overlays && isLive }));
}

function trend(camera) {
  const { state, preview } = camera;
  const [, score, threshold] = camera.trail.at(-1) ?? [];
  if (preview && !preview.is_live) return h("span.muted", pictureTitle(camera));
  if (state === "learning") return h("progress", { value: camera.progress, "aria-label": "Learning" });
  return (
    camera.trail.length > 0 && [
      sparkline(camera.trail.slice(-60), { zero: true }),
      h("span.muted", { title: "Score and threshold" }, `${number(score)} / ${number(threshold)}`),
    ]
  );
}

const cameraCard = (camera) =>
  h(
    `a.card.camera.${camera.firing || camera.intruded.length > 0 ? "firing" : ""}`,
    { href: link("camera", camera.name) },
    h(".screen", screen(camera)),
    h(".title", h("b", camera.name), state(camera)),
    h(".trend", trend(camera)),
  );

export const cameraGrid = (rows) => h(".cameras", rows.map(cameraCard));

export const cameras = {
  load: ({ query }) => get("cameras", { ...query, limit: PAGE }),
  draw: ({ rows, total, offset, has_zones: hasZones }, { query }) => [
    heading(
      "Cameras",
      search("Search names, states and labels"),
      hasZones && !query.q && actions(["arm", "disarm"], {}, (title) => `${title} all`),
    ),
    total > 0 && cameraGrid(rows),
    total === 0 &&
      (query.q
        ? empty("No camera matches")
        : empty(
            "No camera yet",
            "List one under video.cameras, or run ",
            h("code", "oddwatch send video NAME SOURCE"),
          )),
    pager({ total, offset }, PAGE),
  ],
};

export const camera = {
  async load({ name }) {
    const [{ rows }, history] = await Promise.all([
      get("cameras", { name }),
      get("incidents", { source: name, domain: "camera", limit: 10 }),
    ]);
    if (!rows.length && !history.total && !history.loading)
      throw new Refusal(404, `There is no camera ${name}.`);
    return [rows[0] ?? { name, state: "gone", trail: [], actions: ["erase"] }, history];
  },
  draw: ([camera, history], { name, query }) => [
    heading(name, state(camera), tags(camera.labels), actions(camera.actions, { source: name })),
    h(
      ".split",
      panel(pictureTitle(camera), camera.preview?.is_live && overlayChoice(), screen(camera, !query.plain)),
      panel(
        "Score",
        legend("score", "threshold"),
        chart(camera.trail, { zero: true }),
        facts([
          ["Trouble", camera.trouble],
          !camera.is_sending && camera.arrival > 0 && ["Last frame", ago(camera.arrival)],
          ["Score", number(camera.score)],
          [
            "Threshold",
            `${number(camera.threshold)}${camera.extrapolated ? ", extrapolated from short footage" : ""}`,
          ],
          camera.is_sending && ["Frames a second", number(camera.fps)],
          camera.score != null && [
            "Judged by",
            camera.motion ? "appearance and motion" : "appearance: too few frames for motion",
          ],
          camera.knows_view === false && ["View", "new: places and speeds count once it has seen traffic here"],
          camera.sensitivity != null && [
            "Self-test",
            `catches a thing of ${number(100 * camera.sensitivity)}% of the picture`,
          ],
          camera.deep_looks != null &&
            camera.deep_looks < 0.9 && ["Deep looks", `${Math.round(100 * camera.deep_looks)}%: its worker is busy`],
          camera.pinned && ["Model", "pinned to a file"],
        ]),
      ),
    ),
    zonePanel(camera),
    learnedWeek(camera),
    history.total > 0 &&
      section(
        "Incidents",
        h("a", { href: incidentsOf(name, "camera") }, `All ${number(history.total)}`),
        incidentList(history.rows),
      ),
  ],
};
