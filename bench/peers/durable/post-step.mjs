/** The work of one step, as in the probe's `steps N URL`. */
export async function postStep(url, task, step) {
  const response = await fetch(url, {
    method: "POST",
    headers: { "content-type": "application/json", "idempotency-key": `${task} ${step}` },
    body: JSON.stringify({ task, step }),
  });
  await response.body?.cancel();
  if (!response.ok) throw new Error(`Step ${step} was answered with ${response.status}.`);
}
