// The site's search runs in a web worker, which browsers refuse to start from a file on disk.
// There, this class stands in for the worker and runs its script in a hidden frame. Zensical
// would fetch such a script from the web, unless it is given one with this file's name.
if (location.protocol === "file:") {
  window.Worker = class {
    constructor(url) {
      this.frame = document.createElement("iframe");
      this.frame.style.display = "none";
      this.frame.srcdoc = `<script src="${new URL(url, location.href)}"></script>`;
      this.started = new Promise((resolve) => {
        this.frame.onload = () => {
          const inside = this.frame.contentWindow;
          inside.postMessage = (data) => this.onmessage?.({ data });
          resolve(inside);
        };
      });
      document.body.append(this.frame);
    }

    postMessage(message) {
      const data = structuredClone(message);
      this.started.then((inside) => inside.onmessage({ data }));
    }

    terminate() {
      this.frame.remove();
    }
  };
}
