//! Drives Chromium by its DevTools protocol, over a pipe.

use serde_json::{Value, json};
use std::{
    fs,
    io::{BufRead, BufReader, Write},
    os::unix::fs::MetadataExt,
    process::{Child, Command, Stdio},
    sync::mpsc::{self, Receiver},
    thread,
    time::Duration,
};
use tempfile::TempDir;

const PATIENCE: Duration = Duration::from_secs(120);

/// Chromium reads commands from descriptor 3 and answers on 4.
const LAUNCH: &str = "exec chromium --headless --remote-debugging-pipe --disable-gpu --disable-quic --no-first-run \
    --disable-background-networking --disable-component-update --disable-sync --window-size=1000,800 \"$@\" \
    3<&0 4>&1 </dev/null >/dev/null 2>&1";

/// A browser with one page open.
pub struct Browser {
    process: Child,
    messages: Receiver<Value>,
    session: Option<Value>,
    events: Vec<Value>,
    folder: TempDir,
}

impl Browser {
    pub fn open(page: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let path = folder.path().join("report.html");
        fs::write(&path, page).unwrap();
        let is_root = fs::metadata(&path).unwrap().uid() == 0;
        let mut process = Command::new("sh")
            .args([
                "-c",
                LAUNCH,
                "sh",
                &format!("--user-data-dir={}", folder.path().join("profile").display()),
            ])
            .args(is_root.then_some("--no-sandbox"))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (sender, messages) = mpsc::channel();
        let answers = BufReader::new(process.stdout.take().unwrap()).split(0).map_while(Result::ok);
        thread::spawn(move || {
            answers.flat_map(|bytes| serde_json::from_slice(&bytes)).try_for_each(|m| sender.send(m))
        });

        let mut browser = Self { process, messages, session: None, events: Vec::new(), folder };
        let target = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        let attached =
            browser.call("Target.attachToTarget", json!({"targetId": target["targetId"], "flatten": true}));
        browser.session = Some(attached["sessionId"].clone());
        for domain in ["Page", "Runtime", "Network", "Log"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        browser.call("Page.navigate", json!({"url": format!("file://{}", path.display())}));
        while browser.eval("location.protocol == 'file:' && document.readyState == 'complete'") != true {
            thread::sleep(Duration::from_millis(20));
        }
        browser
    }

    fn send(&mut self, method: &str, params: Value) -> std::io::Result<()> {
        let mut command = json!({"id": 1, "method": method, "params": params});
        if let Some(session) = &self.session {
            command["sessionId"] = session.clone();
        }
        self.process.stdin.as_ref().unwrap().write_all(format!("{command}\0").as_bytes())
    }

    pub fn call(&mut self, method: &str, params: Value) -> Value {
        self.send(method, params).expect("chromium should be on PATH");
        loop {
            let message =
                self.messages.recv_timeout(PATIENCE).expect("chromium should be on PATH, and answer");
            assert_ne!(message["method"], "Page.javascriptDialogOpening", "a name ran as a script");
            if message["id"] == 1 {
                assert!(message["error"].is_null(), "{method}: {message}");
                return message["result"].clone();
            }
            self.events.push(message);
        }
    }

    pub fn eval(&mut self, expression: &str) -> Value {
        let answer = self.call("Runtime.evaluate", json!({"expression": expression, "returnByValue": true}));
        assert!(answer["exceptionDetails"].is_null(), "{answer}");
        answer["result"]["value"].clone()
    }

    /// The text of every element that a selector finds.
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        let found = self
            .eval(&format!("[...document.querySelectorAll({selector:?})].map(e => e.textContent.trim())"));
        serde_json::from_value(found).unwrap()
    }

    /// Clicks with the mouse, so that a hidden or covered element does not respond.
    pub fn click(&mut self, selector: &str) {
        let at = self.eval(&format!(
            "{{ const e = document.querySelector({selector:?}); e.scrollIntoView({{block: 'center'}});
                const box = e.getBoundingClientRect(); [box.x + box.width / 2, box.y + box.height / 2] }}"
        ));
        for kind in ["mousePressed", "mouseReleased"] {
            let event = json!({"type": kind, "x": at[0], "y": at[1], "button": "left", "clickCount": 1});
            self.call("Input.dispatchMouseEvent", event);
        }
    }

    /// Types over what is in the search box.
    pub fn search(&mut self, text: &str) {
        self.click("#search");
        self.eval("document.activeElement.select()");
        self.call("Input.insertText", json!({"text": text}));
    }

    /// Asserts that the page has asked for nothing but itself, and has met no error.
    pub fn assert_quiet(&mut self) {
        self.eval("0");
        let of = |method: &'static str| self.events.iter().filter(move |event| event["method"] == method);
        let requests: Vec<_> =
            of("Network.requestWillBeSent").map(|event| &event["params"]["request"]["url"]).collect();
        assert_eq!(requests, [&json!(format!("file://{}/report.html", self.folder.path().display()))]);
        assert_eq!(of("Runtime.exceptionThrown").chain(of("Log.entryAdded")).next(), None);
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        self.session = None;
        // Asked to close, it ends its helper processes too.
        if self.send("Browser.close", json!({})).is_ok() {
            while self.messages.recv_timeout(Duration::from_secs(10)).is_ok() {}
        }
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
