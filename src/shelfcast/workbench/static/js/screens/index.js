// The screens, in the order of the side bar. To add one, write a module like these and list it here.
//
// A screen has a `path`, a `title` and `show(page)` (see router.js), and may have:
//   icon       puts it in the side bar, under its `section`; `daily` also puts it in a phone's tab bar
//   under      the screen that is marked in the side bar while this one shows
//   fixed      it fills the window, as a grid needs
//   offered()  whether this workspace has it, and badge() a count beside its name

import buy from "./buy/index.js";
import data from "./data/index.js";
import forecast from "./forecast.js";
import item from "./item.js";
import items from "./items.js";
import order from "./order.js";
import orders from "./orders.js";
import promotions from "./promotions.js";
import results from "./results/index.js";
import budget from "./season/budget.js";
import markdowns from "./season/markdowns.js";
import transfers from "./season/transfers.js";
import today from "./today.js";

export const SCREENS = [today, buy, orders, order, items, item, forecast, promotions, results, budget, transfers, markdowns, data];
