// The behaviour of all four shops. Each page has only some of these parts.
const root = window.Shopify.routes.root;
const one = (selector, within = document) => within.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const remember = (name, value) => (document.cookie = `${name}=${value}; path=/`);

document.addEventListener("click", ({ target }) => {
  if (!target.closest("[data-close]")) return;
  const panel = target.closest("[data-remember], [data-drawer]");
  if (panel.dataset.remember) remember(panel.dataset.remember, "answered");
  panel.hidden = true;
});

// The pop-up comes late once. Until it is answered, later pages are served with it already open.
async function showNewsletter(slot) {
  remember("newsletter", "due");
  slot.innerHTML = await (await fetch(`${root}sections/newsletter`)).text();
}

function setUpOptions(form) {
  const variants = JSON.parse(one("#variants").textContent);
  const options = all("[data-option]", form);
  const chosen = options.map((option) => one("[data-chosen]", option).textContent);
  const startsWith = (variant, values) => values.every((value, place) => variant.options[place] === value);

  function showChoice(control, place) {
    const value = control.dataset.value;
    const values = [...chosen.slice(0, place), value];
    const inStock = variants.some((variant) => variant.available && startsWith(variant, values));
    const label = inStock ? value : `${value} (sold out)`;
    const isChosen = value === chosen[place];
    if (control.matches("option")) {
      Object.assign(control, { textContent: label, selected: isChosen });
      return;
    }
    control.ariaLabel = label;
    const state = control.matches("input") ? "checked" : control.matches("li") ? "ariaSelected" : "ariaPressed";
    control[state] = isChosen;
    const box = control.closest(".choice, li");
    box.classList.toggle("chosen", isChosen);
    box.classList.toggle("sold-out", !inStock);
  }

  function show() {
    options.forEach((option, place) => {
      all("[data-chosen]", option).forEach((label) => (label.textContent = chosen[place]));
      all("[data-value]", option).forEach((control) => showChoice(control, place));
    });
    const variant = variants.find((candidate) => startsWith(candidate, chosen));
    const add = one("[data-add]", form);
    form.elements.id.value = variant.id;
    add.disabled = !variant.available;
    add.textContent = variant.available ? add.dataset.add : "Sold out";
    one("[data-price]").textContent = variant.price;
    if (variant.was) one("[data-was]").textContent = `was ${variant.was}`;
    one("[data-tinted]").style.color = variant.colour;
  }

  options.forEach((option, place) => {
    const choose = (value) => {
      chosen[place] = value;
      show();
    };
    option.addEventListener("change", ({ target }) => target.matches("select") && choose(target.value));
    option.addEventListener("click", ({ target }) => {
      const control = target.closest("[data-value]");
      if (control) choose(control.dataset.value);
    });
  });
  show();
}

function setUpDropdown(dropdown) {
  const [toggle, list] = dropdown.children;
  document.addEventListener("click", ({ target }) => {
    list.hidden = !(target === toggle && list.hidden);
    toggle.ariaExpanded = !list.hidden;
  });
  list.addEventListener("keydown", ({ key, target }) => key === "Enter" && target.click());
}

async function addToCart(form) {
  const [drawer, contents, notice] = ["drawer", "drawer-contents", "notice"].map((name) => one(`[data-${name}]`));
  const items = [{ id: form.elements.id.value, quantity: form.elements.quantity.value }];
  if (form.elements.upsell?.checked) items.push({ id: form.elements.upsell.value, quantity: 1 });
  notice.textContent = "";
  if (drawer) {
    contents.innerHTML = '<p class="waiting">Updating your bag…</p>';
    drawer.hidden = false;
  }
  const response = await fetch(`${root}cart/add.js`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ items }),
  });
  const reply = await response.json();
  notice.classList.toggle("error", !response.ok);
  if (!response.ok) {
    notice.textContent = reply.description;
    if (drawer) drawer.hidden = true;
  } else if (drawer) {
    contents.innerHTML = await (await fetch(`${root}sections/cart-drawer`)).text();
    one("[data-cart-count]").textContent = one("[data-count]", contents).dataset.count;
  } else {
    notice.textContent = `Added: ${reply.items.map((item) => item.title).join(", ")}`;
    one("[data-cart-count]").textContent = (await (await fetch(`${root}cart.js`)).json()).item_count;
  }
}

function setUpProduct(form) {
  setUpOptions(form);
  all(".dropdown", form).forEach(setUpDropdown);
  const quantity = form.elements.quantity;
  for (const button of all("[data-step]", form)) {
    button.addEventListener("click", () => {
      quantity.value = Math.max(1, (parseInt(quantity.value) || 1) + Number(button.dataset.step));
    });
  }
  if (document.body.dataset.afterAdding === "cart_page") return;
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    addToCart(form);
  });
}

all("[data-product]").forEach(setUpProduct);
all("[data-late-newsletter]").forEach(showNewsletter);
