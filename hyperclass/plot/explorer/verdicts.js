// Why a pixel was kept or rejected, in words.

const FITS = 0.1; // a class with a p-value over this is in the pixel's 90% set

/** `evidence` is what Python said of this pixel, if it has answered. */
function verdictOf(pixel, limits, facts, { p_values = [], gap = "" }) {
  if (!pixel.number) return `Not mapped. ${gap}`;
  const { code, name } = facts.classes[pixel.number - 1];
  const figure = (steps) => (steps / facts.steps).toFixed(4);
  const against = (layer, limit) =>
    `${layer} ${figure(pixel[layer])} ${pixel[layer] < limit ? "is under" : "reaches"} ${figure(limit)}`;
  const confidence = against("confidence", limits.confidences[pixel.number]);
  const credibility = against("credibility", limits.credibility);
  const fits = (steps) => steps > FITS * facts.steps;

  const reason = rejection(pixel.number, pixel.confidence, pixel.credibility, limits);
  if (!reason) return `Kept as ${name}: ${confidence}, and ${credibility}.`;
  if (reason === "unknown")
    return fits(pixel.credibility)
      ? `Rejected as unknown: ${name} fits best, but less well than the threshold asks: ${credibility}.`
      : `Rejected as unknown: no class fits. The nearest is ${name}, but ${credibility}.`;
  const [second] = p_values.find(([other]) => other !== code) ?? [];
  const rival = facts.classes.find((entry) => entry.code === second)?.name ?? "the next class";
  const p = facts.steps - pixel.confidence;
  return fits(p)
    ? `Rejected as ambiguous: ${name} fits best, but ${rival} fits too (p-value ${figure(p)}), so ${confidence}.`
    : `Rejected as ambiguous: ${name} fits best, and ${rival} is unlikely (p-value ${figure(p)}), ` +
        `but the threshold asks for more: ${confidence}.`;
}
