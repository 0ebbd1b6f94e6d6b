// Walks the robot for as long as a button is held. If the page dies, the gait's timeout stops it.

const REPEAT = 100; // ms

/**
 * Each button in `pad` has a `data-way`: its share of the speed ahead, to the left and turning.
 * Gives a function that lets go of it.
 */
export function drivePad(pad, ask) {
  let timer = null;

  function release() {
    if (timer === null) return;
    clearInterval(timer);
    timer = null;
    ask({ do: "walk", way: [0, 0, 0] }, { quiet: true });
  }

  for (const button of pad.querySelectorAll("[data-way]")) {
    // A refusal ends the press, or a later reset would set the robot off.
    async function send(options) {
      const press = timer;
      const { refusal } = await ask({ do: "walk", way: JSON.parse(button.dataset.way) }, options);
      if (refusal && press === timer) release();
    }
    button.onpointerdown = (event) => {
      if (event.button !== 0) return;
      clearInterval(timer);
      timer = setInterval(() => (pad.offsetParent ? send({ repeated: true }) : release()), REPEAT);
      send();
    };
    button.onpointerleave = release;
  }
  for (const name of ["pointerup", "pointercancel", "blur", "contextmenu"]) {
    addEventListener(name, release);
  }
  document.addEventListener("visibilitychange", release);
  return release;
}
