// Users' texts and the model's labels reach the page as text nodes only, never as markup.

const BARS = 8;
const PHRASES = 8;
const TRACE_PAUSE = 250; // milliseconds without a keystroke

const $ = (id) => document.getElementById(id);
const signed = (value) => (value < 0 ? "−" : "+") + Math.abs(value).toFixed(2);
const side = (value) => (value < 0 ? "against" : "for");

let key = "";
let model = null;
let chosen = null; // the label that was clicked, or null to explain the likeliest

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function weighted(made, weight) {
  made.style.setProperty("--weight", weight.toFixed(3));
  return made;
}

function row(tag, className, name, weight, value) {
  const title = Object.assign(element("bdi", "name", name), { title: name });
  const bar = weighted(element("span", "bar"), weight);
  return element(tag, `row ${className}`, title, bar, element("span", "value", value));
}

function say(id, message) {
  $(id).textContent = message;
  $(id).hidden = !message;
}

async function ask(route, query) {
  const headers = key ? { Authorization: `Bearer ${key}` } : {};
  const request = query && { method: "POST", body: JSON.stringify(query) };
  if (query) headers["Content-Type"] = "application/json";
  const response = await fetch(route, { headers, ...request }).catch(() => {
    throw new Error("The server does not answer. Is it still running?");
  });
  if (response.status === 401) {
    $("unlock").hidden = false;
    $("key").focus();
    throw new Error(key ? "That is not this server's key." : "");
  }
  if (!response.ok) {
    const refusal = await response.json().catch(() => ({}));
    throw new Error(refusal.detail ?? `The server answered ${response.status}.`);
  }
  return response;
}

const first = async (route, query) => (await (await ask(route, query)).json()).results[0];

// Runs one call of `work` at a time, and once more if it was asked for meanwhile. So the last
// keystroke is always the last to be drawn, and fast typing builds no queue.
function inTurn(work) {
  let running = false;
  let wanted = false;
  return async () => {
    wanted = true;
    if (running) return;
    running = true;
    while (wanted) {
      wanted = false;
      await work();
    }
    running = false;
  };
}

function showModel() {
  const { labels, multi_label: several } = model;
  const rest = labels.length > 12 ? ` and ${labels.length - 12} more` : "";
  $("about").textContent = `${labels.length} labels${several ? ", multi-label" : ""}`;
  $("waiting").textContent =
    `The answer appears as you type. This model knows: ${labels.slice(0, 12).join(", ")}${rest}.`;
}

function showAnswer({ predicted, probabilities }, explanation) {
  const given = [predicted ?? []].flat();
  $("verdict").textContent = given.length ? given.join(", ") : "No label";
  $("verdict").className = given.length ? "" : "none";
  const cause = explanation.phrases.length
    ? "No label reaches its threshold."
    : "The model knows none of these words.";
  $("reason").textContent = given.length ? "" : cause;

  const ranked = model.labels
    .map((label, column) => ({ label, probability: probabilities[column] }))
    .sort((one, other) => other.probability - one.probability)
    .filter(({ label }, rank) => rank < BARS || label === chosen || given.includes(label));
  const hadFocus = $("bars").contains(document.activeElement);
  $("bars").replaceChildren(
    ...ranked.map(({ label, probability }) => {
      const percent = `${(100 * probability).toFixed(1)}%`;
      const button = row("button", given.includes(label) ? "for" : "", `${label}`, probability, percent);
      button.setAttribute("aria-pressed", label === explanation.label);
      button.onclick = () => {
        chosen = label;
        update();
      };
      return button;
    }),
  );
  if (hadFocus) $("bars").querySelector("[aria-pressed=true]")?.focus();
  const rest = model.labels.length - ranked.length;
  $("more").textContent = rest ? `${rest} more not shown.` : "";
}

// Phrases overlap, so each is spread evenly over its characters and the shares are added up.
function showMarks(text, phrases) {
  const characters = Array.from(text); // the server counts code points, not UTF-16 units
  const steps = new Map([[0, 0], [characters.length, 0]]);
  for (const { start, end, contribution } of phrases) {
    steps.set(start, (steps.get(start) ?? 0) + contribution / (end - start));
    steps.set(end, (steps.get(end) ?? 0) - contribution / (end - start));
  }
  const cuts = [...steps.keys()].sort((one, other) => one - other);
  let share = 0;
  const runs = cuts.slice(1).map((end, at) => {
    share += steps.get(cuts[at]);
    return { start: cuts[at], end, total: share * (end - cuts[at]) };
  });
  const most = runs.reduce((so, { total }) => Math.max(so, Math.abs(total)), 0.5);
  const marks = document.createDocumentFragment();
  for (const { start, end, total } of runs) {
    const mark = element("mark", side(total), characters.slice(start, end).join(""));
    mark.title = signed(total);
    Object.assign(mark.dataset, { start, end });
    marks.append(weighted(mark, Math.abs(total) / most));
  }
  $("marked").replaceChildren(marks);
}

function underline(start, end) {
  for (const mark of $("marked").children) {
    mark.classList.toggle("lit", mark.dataset.start >= start && mark.dataset.end <= end);
  }
}

function showEvidence(text, { label, score, bias, phrases }) {
  $("subject").textContent = label;
  showMarks(text, phrases);
  const size = (phrase) => Math.abs(phrase.contribution);
  const strongest = phrases.toSorted((one, other) => size(other) - size(one)).slice(0, PHRASES);
  $("phrases").replaceChildren(
    ...strongest
      .toSorted((one, other) => other.contribution - one.contribution)
      .map(({ text, start, end, contribution }) => {
        const weight = Math.abs(contribution) / size(strongest[0]);
        const made = row("div", side(contribution), text, weight, signed(contribution));
        made.onpointerenter = () => underline(start, end);
        made.onpointerleave = () => underline(0, 0);
        return made;
      }),
  );
  $("sum").textContent =
    `Blue is for and orange against. All ${phrases.length} phrases (${signed(score - bias)}) ` +
    `and the bias (${signed(bias)}) add up to the score, ${signed(score)}.`;
}

const update = inTurn(async () => {
  const text = $("text").value;
  try {
    model ??= await (await ask("model")).json();
    showModel();
    if (text.trim()) {
      const [prediction, explanation] = await Promise.all([
        first("predict", { texts: [text], probabilities: true }),
        first("explain", { texts: [text], label: chosen }),
      ]);
      showAnswer(prediction, explanation);
      showEvidence(text, explanation);
    }
    say("problem", "");
    $("result").hidden = !text.trim();
    $("waiting").hidden = !$("result").hidden;
  } catch (error) {
    say("problem", error.message);
    $("result").hidden = true;
    model = null; // the server may come back with another
  }
});

const updateTrace = inTurn(async () => {
  const text = $("text").value;
  if (!$("tracing").open || !text.trim()) return;
  try {
    $("trace").srcdoc = await (await ask("trace", { texts: [text] })).text();
    say("trace-problem", "");
  } catch (error) {
    say("trace-problem", error.message);
  }
  $("trace").hidden = !$("trace-problem").hidden;
});

let traceTimer;
$("text").oninput = () => {
  chosen = null;
  update();
  clearTimeout(traceTimer);
  traceTimer = setTimeout(updateTrace, TRACE_PAUSE);
};
$("tracing").ontoggle = updateTrace;
$("trace").onload = () => {
  const page = $("trace").contentDocument.documentElement;
  const fit = () => ($("trace").style.height = `${page.offsetHeight + 2}px`);
  new ($("trace").contentWindow.ResizeObserver)(fit).observe(page); // ends with that page
};
$("unlock").onsubmit = (event) => {
  event.preventDefault();
  key = $("key").value.trim().replace(/[^ -~]/g, "?"); // a header holds ASCII only, as keys do
  $("key").value = "";
  $("unlock").hidden = true;
  $("text").focus();
  update();
};
update();
