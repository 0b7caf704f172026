// What every page does.
import "./menus.js";
import "./keys.js";
