//! `history`, `diff`, `search` and `browse`.

mod browse;
mod diff;
mod random;
mod search;
mod terminal;
mod timeline;
mod times;

use serde_json::{Value, json};

use crate::harness::Sandbox;
use crate::support::story::Story;

const SECOND: &str = "22222222-2222-4222-8222-222222222222";
const THIRD: &str = "33333333-3333-4333-8333-333333333333";

const CART: &str = "export const items = [];\n";
const COUPON: &str = "export function applyCoupon(cart, code) {
  const coupon = findCoupon(code);
  if (!coupon || coupon.expired) {
    return cart.total;
  }
  const saving = cart.total * coupon.rate;
  const capped = Math.min(saving, coupon.limit);
  recordUse(coupon, cart.customer);
  notify(cart.customer, capped);
  audit('coupon', code, capped);
  return cart.total - capped;
}
";
const STUB: &str = "// TODO\n";

/// Makes the repository `name` with one commit from before any story, and a story in it.
fn repository(sandbox: &Sandbox, name: &str, setup: &str) -> Story {
    sandbox.sh(&format!(
        "git init -q {name}; cd {name}; {setup}
         git add -A; GIT_COMMITTER_DATE=2020-01-01T00:00Z git commit -qm Start --date 2020-01-01T00:00Z"
    ));
    Story::at(sandbox.path(name).to_str().unwrap())
}

/// A Write over a file that exists.
fn overwrite<'s>(story: &'s mut Story, path: &str, old: &str, new: &str) -> &'s mut Story {
    let path = story.path(path);
    let detail = json!({"type": "update", "filePath": path, "content": new, "originalFile": old});
    story.ask("Write", json!({"file_path": path, "content": new}));
    story.answer(&format!("The file {path} has been updated."), detail)
}

/// `~/shop`, in which one session wrote `applyCoupon` and the next replaced it with a stub.
fn shop_with_an_overwritten_function() -> Sandbox {
    let sandbox = Sandbox::new();
    let setup = format!("mkdir src; printf '{CART}' > src/cart.js");
    let mut first = repository(&sandbox, "shop", &setup);
    first
        .prompt("Add coupons to the checkout")
        .write("src/coupon.js", COUPON)
        .edit("src/cart.js", "[]", "new Set()")
        .save(&sandbox);
    let mut second = first.next(SECOND);
    second.prompt("Tidy up the sources");
    overwrite(&mut second, "src/coupon.js", COUPON, STUB).save(&sandbox);
    sandbox.write("shop/src/coupon.js", STUB);
    sandbox.write("shop/src/cart.js", CART.replace("[]", "new Set()"));
    sandbox
}

fn screen(sandbox: &Sandbox, arguments: &[&str]) -> String {
    without_loss_ids(&sandbox.screen(&sandbox.run(arguments)))
}

/// A loss's id may depend on the sandbox's path.
fn without_loss_ids(text: &str) -> String {
    let id = regex::Regex::new(r"\b(LOSS|Loss|revert|diff|undo) [0-9a-f]{6}\b").unwrap();
    id.replace_all(text, "$1 ID").into_owned()
}

/// One field of each object in a list, as text.
fn column(list: &Value, field: &str) -> Vec<String> {
    let text = |item: &Value| match &item[field] {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    list.as_array().unwrap().iter().map(text).collect()
}
