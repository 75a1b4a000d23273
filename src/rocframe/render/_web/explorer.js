// The explorer of cut-offs. Every number comes from the exact counts at one real threshold.
(() => {
  const byId = (id) => document.getElementById(id);
  const { curves, z, digits, clinical, shared, remark, titles, weight } = JSON.parse(byId("counts").textContent);
  const PICKS = ["model", "group", "class"];
  const BLUE = "#0072B2", ORANGE = "#D55E00";
  const LEFT = 44, TOP = 12, WIDTH = 246, HEIGHT = 216, BINS = 30;
  // For each curve that was seen: the position of its point (-1 calls no row), the threshold's text, and its counts.
  const chosen = new Map();
  let curve;

  const totals = (one) => [one.tp.at(-1), one.fp.at(-1)];
  const countsAt = (one, i) => (i < 0 ? [0, 0] : [one.tp[i], one.fp[i]]);
  const valuesOf = (one) => one.scores ?? one.cuts.map(Number);
  const fixed = (x) => (Number.isFinite(x) ? x.toFixed(digits) : "n/a");
  const amount = (x) => x.toLocaleString("en-US", x > 0 && x < 1 ? { maximumSignificantDigits: 4 } : { maximumFractionDigits: 3 });
  // A comma is a decimal mark, but "1,000" may as well be a thousand.
  const isAmbiguous = (text) => /^\s*[-+−]?[1-9]\d{0,2},\d{3}\s*%?\s*$/.test(text);
  const numberIn = (text) => (text.trim() && !isAmbiguous(text) ? Number(text.trim().replace(",", ".").replace("−", "-")) : NaN);
  const ambiguity = (text) => `${text.trim()} may be ${text.trim().replace(",", "")} or ${text.trim().replace(",", ".")}; type it without the comma.`;
  const interval = (lower, upper) => (clinical ? ` (${lower} to ${upper})` : ` [${lower}, ${upper}]`);
  const NOBODY = "none";

  function least(count, cost) {
    let best = 0;
    for (let i = 1; i < count; i++) if (cost(i) < cost(best)) best = i;
    return best;
  }

  const pointOf = (one, at, text = one.cuts[at] ?? NOBODY) => ({ at, text, counts: countsAt(one, at) });

  // One of the spec's own cut-offs, which has its own counts, as it may lie between the points of a long curve.
  const givenPoint = (one, given) => ({ ...given, at: one.tp.findLastIndex((tp, i) => tp + one.fp[i] <= given.counts[0] + given.counts[1]) });

  function stateOf(one) {
    const [P, N] = totals(one);
    const youden = () => pointOf(one, least(one.tp.length, (i) => one.fp[i] / N - one.tp[i] / P));
    return chosen.get(one) ?? (one.given.length ? givenPoint(one, one.given[0]) : youden());
  }

  // A curve with all its scores is exact at any number. Any other moves to the nearest threshold that it holds.
  function typedPoint(text) {
    if (text.trim() === NOBODY && !curve.cuts.includes(NOBODY)) return pointOf(curve, -1);
    if (curve.rated) return curve.cuts.includes(text.trim()) ? pointOf(curve, curve.cuts.indexOf(text.trim())) : null;
    const number = numberIn(text), values = valuesOf(curve);
    if (!Number.isFinite(number)) return null;
    const given = curve.given.find((one) => Number(one.text) === number);
    if (given) return { ...givenPoint(curve, given), rule: null };
    if (!curve.scores) return pointOf(curve, least(values.length, (i) => Math.abs(values[i] - number) || 0));
    const cut = curve.single ? Math.fround(number) : number;
    return pointOf(curve, values.findLastIndex((x) => (curve.lower ? x <= cut : x >= cut)), String(number));
  }

  function wilson(hits, n) {
    const centre = hits + (z * z) / 2, margin = z * Math.sqrt((hits * (n - hits)) / n + (z * z) / 4);
    return [centre - margin, centre + margin].map((end) => Math.max(0, end / (n + z * z)));
  }

  function showRates(tp, fp, fn, tn) {
    const rates = [
      [titles.recall, tp, tp + fn],
      [titles.specificity, tn, tn + fp],
      [titles.precision, tp, tp + fp],
      [titles.npv, tn, tn + fn],
      [titles.accuracy, tp + tn, tp + fp + fn + tn],
      [titles.selection_rate, tp + fp, tp + fp + fn + tn],
    ];
    byId("rates").replaceChildren();
    for (const [name, hits, n] of rates) {
      const row = byId("rates").insertRow();
      row.append(Object.assign(document.createElement("th"), { scope: "row", textContent: name }));
      const ends = z && n ? interval(...wilson(hits, n).map(fixed)) : "";
      Object.assign(row.insertCell(), { className: "number", textContent: fixed(hits / n) + ends });
    }
  }

  // Null unless the ratio is above 0 and the prevalence lies between 0 and 1.
  function costs() {
    const [P, N] = totals(curve), ratio = numberIn(byId("ratio").value), typed = byId("prevalence").value.trim();
    const share = typed ? numberIn(typed.replace(/%$/, "")) / (typed.endsWith("%") ? 100 : 1) : P / (P + N);
    if (!(ratio > 0 && ratio < Infinity && share > 0 && share < 1)) return null;
    return ([tp, fp]) => {
      const hits = (share * tp) / P, alarms = ((1 - share) * fp) / N;
      return { cost: ratio * (share - hits) + alarms, ppv: hits / (hits + alarms), npv: (1 - share - alarms) / (1 - hits - alarms) };
    };
  }

  function showCost({ counts }) {
    const found = costs()?.(counts);
    byId("cheapest").disabled = !found;
    const unclear = [byId("ratio").value, byId("prevalence").value].find(isAmbiguous);
    byId("cost").textContent = unclear ? ambiguity(unclear) : found
      ? `Cost per ${weight ? `unit of ${weight}` : "row"}: ${fixed(found.cost)} false alarms. At this prevalence, PPV is ${fixed(found.ppv)} and NPV ${fixed(found.npv)}.`
      : "Give a cost above 0, and a prevalence between 0 and 1 or with a % sign.";
  }

  // JSON's text is YAML too, but for the characters that YAML takes for line ends or refuses.
  const escaped = (c) => "\\u" + c.charCodeAt(0).toString(16).padStart(4, "0");
  const quoted = (text) => (/^[a-z_]\w*$/i.test(text) && !/^(null|true|false|yes|no|on|off)$/i.test(text) ? text : JSON.stringify(text).replace(/[\x7f-\x9f\u2028\u2029\ufeff]/g, escaped));

  function specLine() {
    const written = (one, text) => (one.rated || Number.isNaN(Number(text)) ? quoted(text) : text);
    // Another model that was not moved keeps what the spec gives it.
    const cut = (one) => {
      if (stateOf(one).text === NOBODY && stateOf(one).at < 0) return one.lower ? "-1.0e+308" : "1.0e+308";
      if (one === curve || !stateOf(one).rule) return written(one, stateOf(one).text);
      const own = one.given.map(({ rule }) => written(one, rule));
      return own.length > 1 ? `[${own.join(", ")}]` : own[0];
    };
    const { score, positive, classes } = curve.beside;
    if (score) return `score: ${quoted(score)}\npositive: ${quoted(positive)}\nclasses: [${classes.map(quoted).join(", ")}]\nthreshold: ${cut(curve)}`;
    const near = (one) => (one === curve) * 4 + (one.group === curve.group) * 2 + (one.class === curve.class);
    const rivals = new Map(curves.toSorted((a, b) => near(a) - near(b)).map((one) => [one.score, one]));
    const names = [...new Set(curves.map((one) => one.score))];
    if (names.length === 1) return `threshold: ${cut(curve)}${shared ? "  # for every model" : ""}`;
    return `threshold: {${names.map((name) => `${quoted(name)}: ${cut(rivals.get(name))}`).join(", ")}}`;
  }

  function add(plot, tag, attributes, text = "") {
    const element = document.createElementNS(plot.namespaceURI, tag);
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    element.textContent = text;
    return plot.appendChild(element);
  }

  // Both take shares of the axes.
  const across = (x) => LEFT + WIDTH * x, up = (y) => TOP + HEIGHT * (1 - y);
  const path = (points) => points.map(([x, y]) => `${across(x).toFixed(1)},${up(y).toFixed(1)}`).join(" ");

  function frame(plot, xLabel, yLabel, xTicks = ["0", "0.5", "1"], yTicks = ["0", "0.5", "1"]) {
    plot.replaceChildren();
    add(plot, "rect", { x: LEFT, y: TOP, width: WIDTH, height: HEIGHT, fill: "none", stroke: "#888" });
    const anchors = ["start", "middle", "end"];
    xTicks.forEach((text, i) => add(plot, "text", { x: across(i / 2), y: up(0) + 14, "text-anchor": anchors[i] }, text));
    yTicks.forEach((text, i) => add(plot, "text", { x: LEFT - 5, y: up(i / 2) + 4, "text-anchor": "end" }, text));
    add(plot, "text", { x: across(0.5), y: up(0) + 32, "text-anchor": "middle" }, xLabel);
    add(plot, "text", { transform: `translate(13 ${up(0.5)}) rotate(-90)`, "text-anchor": "middle" }, yLabel);
  }

  // Each plot gives the place of a point, so that it can be marked and dragged.
  function rateCurve(plot, labels, place, start) {
    frame(plot, ...labels);
    const points = curve.tp.map((_, i) => place(i));
    add(plot, "polyline", { points: path([start ?? [0, points[0][1]], ...points]), fill: "none", stroke: BLUE, "stroke-width": 1.6 });
    const mark = add(plot, "circle", { r: 5.5, fill: ORANGE });
    const move = ({ at }) => {
      const [x, y] = at < 0 ? (start ?? [0, points[0][1]]) : points[at];
      mark.setAttribute("cx", across(x));
      mark.setAttribute("cy", up(y));
    };
    return { plot, move, nearest: (x, y) => least(points.length, (i) => Math.hypot(points[i][0] - x, points[i][1] - y)) };
  }

  function histograms(plot) {
    const values = valuesOf(curve), finite = values.filter((x) => Math.abs(x) < 1e308);
    const pad = curve.rated || new Set(finite).size < 2 ? 0.5 : 0;
    const low = Math.min(...finite, finite[0] ?? 0) - pad, high = Math.max(...finite, finite[0] ?? 0) + pad;
    const place = (x) => Math.min(1, Math.max(0, (x - low) / (high - low) || 0));
    const bins = curve.rated ? high - low : BINS, ends = curve.lower ? [0, -1] : [-1, 0];
    const ticks = curve.rated ? [curve.cuts.at(ends[0]), "", curve.cuts.at(ends[1])] : [low, (low + high) / 2, high].map((x) => String(Number(x.toPrecision(3))));
    frame(plot, "Score", "Share of the class", ticks, []);
    const shares = [curve.tp, curve.fp].map((counts) => {
      const sums = Array(bins).fill(0);
      counts.forEach((count, i) => (sums[Math.min(bins - 1, Math.floor(place(values[i]) * bins))] += (count - (counts[i - 1] ?? 0)) / counts.at(-1)));
      return sums;
    });
    const top = 1.2 * Math.max(...shares.flat());
    shares.forEach((sums, side) => {
      const steps = sums.flatMap((sum, i) => [[i / bins, sum / top], [(i + 1) / bins, sum / top]]), colour = side ? "#666" : BLUE;
      add(plot, "polygon", { points: path([[0, 0], ...steps, [1, 0]]), fill: colour, "fill-opacity": 0.25, stroke: colour });
      add(plot, "text", { x: across(side ? 0.03 : 0.97), y: TOP - 3, fill: colour, "text-anchor": side ? "start" : "end" }, side ? "Negatives" : "Positives");
    });
    const line = add(plot, "line", { y1: up(0), y2: up(1), stroke: ORANGE, "stroke-width": 2.5 });
    const move = ({ at, text }) => ["x1", "x2"].forEach((end) => line.setAttribute(end, across(at < 0 && text === NOBODY ? Number(!curve.lower) : place(curve.rated ? values[at] : Number(text)))));
    return { plot, move, nearest: (x) => least(values.length, (i) => Math.abs(place(values[i]) - x)) };
  }

  let plots = [];

  function show(state, { typing = false, said = "" } = {}) {
    chosen.set(curve, state);
    const [P, N] = totals(curve), [tp, fp] = state.counts;
    for (const [id, count] of Object.entries({ tp, fp, fn: P - tp, tn: N - fp })) byId(id).textContent = amount(count);
    showRates(tp, fp, P - tp, N - fp);
    showCost(state);
    for (const { move } of plots) move(state);
    byId("slider").value = state.at;
    byId("slider").setAttribute("aria-valuetext", state.text);
    if (!typing) byId("typed").value = state.text;
    byId("snapped").textContent = said || (tp + fp ? "" : "No row is called positive.");
    // No rating is stricter than the strictest, so a spec cannot call nobody by one.
    const hasLine = curve.beside && !curves.some((one) => one.rated && chosen.get(one)?.at < 0);
    byId("spec").hidden = !hasLine;
    byId("line").textContent = hasLine ? specLine() : "";
  }

  // The pick that was changed holds. The others stay if some curve has them too.
  function pick(changed) {
    const agrees = (one, name) => one[name] === byId(`pick-${name}`).value;
    const fit = (one) => PICKS.reduce((sum, name) => sum + agrees(one, name) * (name === changed ? 4 : 1), 0);
    curve = curves[least(curves.length, (i) => -fit(curves[i]))];
    for (const name of PICKS) byId(`pick-${name}`).value = curve[name];
    const [P, N] = totals(curve), recall = titles.recall;
    const roc = clinical ? ["1 - specificity", recall] : ["False positive rate", "True positive rate"];
    plots = [
      histograms(byId("plot-scores")),
      rateCurve(byId("plot-roc"), roc, (i) => [curve.fp[i] / N, curve.tp[i] / P], [0, 0]),
      rateCurve(byId("plot-pr"), [recall, titles.precision], (i) => [curve.tp[i] / P, curve.tp[i] / (curve.tp[i] + curve.fp[i])]),
    ];
    byId("positives").textContent = curve.sides[0];
    byId("negatives").textContent = curve.sides[1];
    byId("side").textContent = `Positive at ${curve.lower ? "most" : "least"}`;
    byId("slider").max = curve.tp.length - 1;
    byId("prevalence").placeholder = `${(P / (P + N)).toPrecision(3)}, as here`;
    const best = curve.scores && !curve.rated ? "Youden's cut-off" : "the best by Youden's rule of the cut-offs that this page holds";
    const state = stateOf(curve), start = curve.given.length ? "the spec's cut-off" : best;
    show(state, { said: chosen.has(curve) ? "" : `It starts at ${start}.` });
  }

  for (const name of PICKS) {
    const select = byId(`pick-${name}`), names = new Set(curves.map((one) => one[name]));
    select.append(...[...names].map((text) => new Option(text, text)));
    select.parentNode.hidden = names.size < 2;
    select.addEventListener("change", () => pick(name));
  }
  byId("slider").addEventListener("input", ({ target }) => show(pointOf(curve, Number(target.value))));
  byId("typed").addEventListener("input", ({ target }) => {
    const state = typedPoint(target.value), held = state ?? stateOf(curve);
    const exact = state && (curve.rated || state.text === NOBODY || Number(state.text) === numberIn(target.value));
    const why = state ? "the nearest threshold that this page holds" : `as that is no ${curve.rated ? "rating" : "number"}`;
    const said = isAmbiguous(target.value) && !state ? `${ambiguity(target.value)} The numbers are for ${held.text}.` : `The numbers are for ${held.text}, ${why}.`;
    show(held, { typing: true, said: exact ? "" : said });
  });
  byId("typed").addEventListener("change", ({ target }) => (target.value = stateOf(curve).text));
  for (const id of ["ratio", "prevalence"]) byId(id).addEventListener("input", () => showCost(stateOf(curve)));
  byId("cheapest").addEventListener("click", () => {
    const of = costs();
    // To call nobody positive may cost least.
    show(pointOf(curve, least(curve.tp.length + 1, (i) => of(countsAt(curve, i - 1)).cost) - 1));
  });
  for (const type of ["pointerdown", "pointermove"]) {
    byId("explorer").addEventListener(type, (event) => {
      const dragged = plots.find(({ plot }) => plot.contains(event.target));
      if (!dragged || event.buttons !== 1) return;
      const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(dragged.plot.getScreenCTM().inverse());
      show(pointOf(curve, dragged.nearest((x - LEFT) / WIDTH, 1 - (y - TOP) / HEIGHT)));
    });
  }
  byId("remark").textContent = remark;
  byId("summed").textContent = weight ? `Sums of ${weight}` : "Counts";
  pick();
  // After Back, a browser may put earlier values into the controls without telling their listeners.
  addEventListener("pageshow", ({ persisted }) => persisted && pick());
  for (const element of document.querySelectorAll(".scripted")) element.hidden = false;
})();
