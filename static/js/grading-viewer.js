// Zoom and rotation of the page images on the grading page. The zoom stays from one submission to the next.
const workViewer = (() => {
  const ZOOM_LEVELS = [0.5, 0.75, 1, 1.5, 2, 3];
  let zoomIndex = ZOOM_LEVELS.indexOf(1);

  const isCollapsed = (page) => page.closest("details:not([open])") !== null;

  function changeZoom(step) {
    zoomIndex = Math.min(Math.max(zoomIndex + step, 0), ZOOM_LEVELS.length - 1);
    const main = document.querySelector("main");
    main.style.setProperty("--zoom", ZOOM_LEVELS[zoomIndex]);
    main.classList.toggle("is-zoomed", ZOOM_LEVELS[zoomIndex] > 1);
  }

  function rotatePage(page, quarterTurns) {
    const image = page.querySelector("img");
    const size = ["width", "height"].map((name) => Number(image.getAttribute(name)));
    const angle = (Number(page.dataset.angle ?? 0) + 90 * quarterTurns) % 360;
    const [width, height] = angle % 180 ? size.toReversed() : size;
    page.dataset.angle = angle;
    page.style.setProperty("--angle", `${angle}deg`);
    page.style.setProperty("--ratio", width / height);
    page.style.setProperty("--natural-width", `${width}px`);
    page.style.setProperty("--image-width", `${(100 * size[0]) / width}%`);
  }

  // Rotate the page that fills most of the window.
  function rotateVisiblePage() {
    const getVisibleHeight = (page) => {
      const { top, bottom } = page.getBoundingClientRect();
      return Math.min(bottom, innerHeight) - Math.max(top, 0);
    };
    const pages = [...document.querySelectorAll(".work-pane .answer-page")].filter((page) => !isCollapsed(page));
    const [page] = pages.sort((first, second) => getVisibleHeight(second) - getVisibleHeight(first));
    if (page) rotatePage(page, 1);
  }

  function createElement(tag, properties, ...children) {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children);
    return element;
  }

  // Add the controls to each page image in `root`, and load those that are not collapsed even if `root` is not shown yet.
  function addControls(root) {
    for (const page of root.querySelectorAll(".work-pane .answer-page")) {
      const actions = { "Zoom out": () => changeZoom(-1), "Zoom in": () => changeZoom(1), Rotate: () => rotatePage(page, 1) };
      const buttons = Object.entries(actions).map(([label, onclick]) =>
        createElement("button", { type: "button", className: "small quiet", onclick }, label),
      );
      const viewport = createElement("div", { className: "page-viewport" });
      page.replaceWith(createElement("div", { className: "page-tools" }, ...buttons), viewport);
      viewport.append(page);
      if (!isCollapsed(page)) page.querySelector("img").loading = "eager";
      rotatePage(page, 0);
    }
  }

  return { addControls, changeZoom, rotateVisiblePage };
})();
