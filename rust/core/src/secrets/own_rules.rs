//! Rules for what has no vendor's shape, and the wide ones that only redaction uses.

use super::rules::{Nature, Rule};

macro_rules! names {
    () => {
        r"passw(?:or)?d|api[ _-]?key|token|secret(?:[_-]?(?:access[_-]?)?key)?"
    };
}
macro_rules! prefixed_keys {
    () => {
        concat!(
            r"sk-ant-[\w-]{8,}|sk-[\w-]{12,}|xox[baprs]-[\w-]{8,}|gh[pousr]_\w{12,}",
            r"|github_pat_\w{12,}|ya29\.[\w.-]+|AKIA[0-9A-Z]{16}",
            r"|eyJ[\w-]{4,}\.[\w-]{4,}\.[\w-]*",
        )
    };
}
macro_rules! pem_start {
    () => {
        r"-----BEGIN [A-Z0-9 ]{0,40}PRIVATE KEY"
    };
}
macro_rules! bearer_value {
    () => {
        r"[\w.~+/=-]{16,}"
    };
}

/// Finds a credential-like key or a secret in raw JSON, for a scan that only raises a flag.
pub const SENSITIVE_JSON: &str = concat!(
    concat!(
        "(?i:",
        names!(),
        r#"|cookie|authorization|oauth)\\?["']? *[=:]"#
    ),
    concat!(r"|(?:\b|\\[nrt])(?:", prefixed_keys!(), ")"),
    concat!("|[Bb]earer ", bearer_value!()),
    r#"|://[^\s/:@"]*:[^\s/"]+@|"#,
    pem_start!(),
);

pub fn all() -> impl Iterator<Item = Rule> {
    tokens().into_iter().chain(passwords()).chain(suspicious())
}

fn tokens() -> [Rule; 8] {
    let token = |id, keywords, pattern| Rule::new(id, Nature::Token, keywords, pattern);
    [
        // Its first lines tell one key from another, and are there even if the rest was cut off.
        Rule::new(
            "private-key",
            Nature::PrivateKey,
            &["private key"],
            concat!(
                pem_start!(),
                r"(?: BLOCK)?-----(?s:.{0,120}?)",
                r"([A-Za-z0-9+/]{60,}(?:[^A-Za-z]{1,24}?[A-Za-z0-9+/]{40,}){0,2})",
            ),
        ),
        token(
            "anthropic-token",
            &["sk-ant-"],
            r"\b(sk-ant-[a-z]{3,5}\d\d-[\w-]{32,})",
        ),
        token("openai-api-key", &["sk-proj-"], r"\b(sk-proj-[\w-]{32,})"),
        token("google-oauth-token", &["ya29."], r"\b(ya29\.[\w.-]{32,})"),
        token(
            "aws-secret-access-key",
            &["secret"],
            r#"(?i)secret[_-]?access[_-]?key["']?[ \t]*[=: ][ \t]*["']?([a-z0-9+/]{40})(?:[^\w+/]|$)"#,
        ),
        token(
            "authorization-header",
            &["bearer ", "authorization"],
            concat!(
                r#"(?i)(?:\bbearer |authorization["']?[ \t]*[:=][ \t]*["']?(?:basic|token|apikey) )"#,
                concat!("(", bearer_value!(), ")"),
            ),
        ),
        token(
            "generic-secret",
            &[
                "apikey",
                "api_key",
                "api-key",
                "api key",
                "accesskey",
                "access_key",
                "privatekey",
                "private_key",
                "token",
                "secret",
            ],
            concat!(
                r"(?i)(?P<name>[a-z_-]{0,32}(?:api[ _-]?key|(?:access|private|secret)_?key|token|secret))",
                r#"(?:["']?[ \t]*(?:=>|:=|[=:])[ \t]*["'`]?|", ?"| )([\w+/~-][\w.+/~-]{18,}[\w+/~-]=*)"#,
                r"(?:[^\w+/~(-]|$)",
            ),
        ),
        token(
            "generic-api-key",
            &["sk-"],
            r"(?:^|[^\w-])(sk-[A-Za-z0-9]{32,})\b",
        ),
    ]
}

/// The sieve has an anchor for each of these, since their secrets need not look random.
fn passwords() -> [Rule; 3] {
    [
        Rule::new(
            "url-password",
            Nature::Login,
            &["://"],
            r#"(?P<name>[a-z+]{0,16})://[^\s/:@"]{0,128}:([^\s/"]{1,256})@"#,
        ),
        Rule::new(
            "curl-password",
            Nature::Login,
            &["curl"],
            concat!(
                r#"\bcurl\b(?:[^\n]|\\\r?\n){0,400}?[ "](?:-[a-zA-Z]{0,4}u[ \t]*|--(?:proxy-)?user[ =]|(?:-u|--user)", ?)"#,
                r#"(?:"[^\s":]*:([^"\n]+)"|'[^\s':]*:([^'\n]+)'|[^\s"':]*:["']?([^\s"'`]+))"#,
            ),
        ),
        Rule::new(
            "password",
            Nature::Password,
            &["passw"],
            concat!(
                r#"(?i)(?P<name>[a-z_-]{0,32}passw(?:or)?d)["']?[ \t]{0,4}(?:=>|:=|[=:])[ \t]{0,4}"#,
                r#"(?:"([^\s"]{6,128})"|'([^\s']{6,128})'|([^\s"'`,;&(){}\[\]<>]{6,128})(?:[\s"'`,;&]|$))"#,
            ),
        ),
    ]
}

fn suspicious() -> [Rule; 7] {
    let rule = |id, keywords, pattern| Rule::new(id, Nature::Suspicious, keywords, pattern);
    [
        rule(
            "pem-block",
            &["private key"],
            concat!(
                pem_start!(),
                r"(?s:.*?)(?:-----END [A-Z0-9 ]{0,60}-----|\z)"
            ),
        ),
        rule("cookie", &["cookie"], r#"(?i)\bcookie["']?:[ \t]*(\S.*)"#),
        rule(
            "authorization",
            &["authorization"],
            concat!(
                r#"(?i)authorization["']?[ \t]*:[ \t]*["']?"#,
                r#"(digest[ \t]+\S.*|(?:basic|bearer|token|apikey)[ \t]+[^\s"']+)"#,
            ),
        ),
        rule(
            "bearer",
            &["bearer"],
            concat!(r"(?i)\bbearer[ \t]+(", bearer_value!(), ")"),
        ),
        rule(
            "prefixed-key",
            &[
                "sk-",
                "xox",
                "ghp_",
                "gho_",
                "ghu_",
                "ghs_",
                "ghr_",
                "github_pat_",
                "ya29.",
                "akia",
                "eyj",
            ],
            concat!(r"(?:\b|_|\\[nrt])(", prefixed_keys!(), ")"),
        ),
        rule("userinfo", &["://"], r"://([^\s/:@]*:[^\s/]+)@"),
        rule(
            "assignment",
            &["passw", "key", "token", "secret"],
            concat!(
                concat!("(?i)(?:", names!(), r#")(?:\\*["'])?[ \t]*[=:][ \t]*"#),
                r#"("[^"\n]+"|'[^'\n]+'|\[REDACTED\]\B|\S+)"#,
            ),
        ),
    ]
}
