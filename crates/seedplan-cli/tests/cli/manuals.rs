//! Completions and man pages, as the real programs read them.

use crate::sandbox::Sandbox;

#[test]
#[ignore = "needs bash 4.4"]
fn bash_completes_commands_flags_and_values() {
    let sandbox = Sandbox::with(&[]);
    let offered = |line: &str| {
        sandbox.script(&format!(
            r#"set +eu; source <(seedplan completions bash)
            COMP_WORDS=(seedplan {line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            $(complete -p seedplan | grep -o '_seedplan') seedplan "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"
            echo "${{COMPREPLY[@]}}""#
        ))
    };
    assert_eq!(["mini", "plan --no-c", "plan --estimator p"].map(offered), ["minimize\n", "--no-config\n", "pooled\n"]);
}

#[test]
#[ignore = "needs man"]
fn man_shows_a_page_for_every_command() {
    let sandbox = Sandbox::with(&[]);
    sandbox.text("man --out man/man1");
    for name in sandbox.commands() {
        let page = sandbox.script(&format!("MANWIDTH=200 man --warnings -M man seedplan-{name} 2>warnings"));
        assert!(page.split_once("EXAMPLES").unwrap().1.contains(&format!("seedplan {name}")), "{page}");
        assert_eq!(sandbox.read("warnings"), "");
    }
    assert!(sandbox.script("seedplan man | man -l -").contains("EXIT STATUS"));
}

#[test]
fn a_page_is_printed_by_name() {
    let sandbox = Sandbox::with(&[]);
    assert!(sandbox.text("man plan").contains(".TH seedplan-plan 1"));
    sandbox.fails(2, "man plna", &["`plna` is not a command"]);
}
