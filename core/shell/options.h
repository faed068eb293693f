// The switches of `set` and `shopt`.
#pragma once

#include <stdbool.h>

// X(constant, name, letter, on at the start). Both lists are in the order that bash prints them.
// clang-format off
#define SET_OPTIONS(X) \
    X(ALLEXPORT, "allexport", 'a', false) \
    X(BRACEEXPAND, "braceexpand", 'B', true) \
    X(EMACS, "emacs", 0, false) \
    X(ERREXIT, "errexit", 'e', false) \
    X(ERRTRACE, "errtrace", 'E', false) \
    X(FUNCTRACE, "functrace", 'T', false) \
    X(HASHALL, "hashall", 'h', true) \
    X(HISTEXPAND, "histexpand", 'H', false) \
    X(HISTORY, "history", 0, false) \
    X(IGNOREEOF, "ignoreeof", 0, false) \
    X(COMMENTS, "interactive-comments", 0, true) \
    X(KEYWORD, "keyword", 'k', false) \
    X(MONITOR, "monitor", 'm', false) \
    X(NOCLOBBER, "noclobber", 'C', false) \
    X(NOEXEC, "noexec", 'n', false) \
    X(NOGLOB, "noglob", 'f', false) \
    X(NOLOG, "nolog", 0, false) \
    X(NOTIFY, "notify", 'b', false) \
    X(NOUNSET, "nounset", 'u', false) \
    X(ONECMD, "onecmd", 't', false) \
    X(PHYSICAL, "physical", 'P', false) \
    X(PIPEFAIL, "pipefail", 0, false) \
    X(POSIX, "posix", 0, false) \
    X(PRIVILEGED, "privileged", 'p', false) \
    X(VERBOSE, "verbose", 'v', false) \
    X(VI, "vi", 0, false) \
    X(XTRACE, "xtrace", 'x', false)

#define SHOPT_OPTIONS(X) \
    X(AUTOCD, "autocd", 0, false) \
    X(ASSOC_EXPAND_ONCE, "assoc_expand_once", 0, false) \
    X(CDABLE_VARS, "cdable_vars", 0, false) \
    X(CDSPELL, "cdspell", 0, false) \
    X(CHECKHASH, "checkhash", 0, false) \
    X(CHECKJOBS, "checkjobs", 0, false) \
    X(CHECKWINSIZE, "checkwinsize", 0, true) \
    X(CMDHIST, "cmdhist", 0, true) \
    X(COMPAT31, "compat31", 0, false) \
    X(COMPAT32, "compat32", 0, false) \
    X(COMPAT40, "compat40", 0, false) \
    X(COMPAT41, "compat41", 0, false) \
    X(COMPAT42, "compat42", 0, false) \
    X(COMPAT43, "compat43", 0, false) \
    X(COMPAT44, "compat44", 0, false) \
    X(COMPLETE_FULLQUOTE, "complete_fullquote", 0, true) \
    X(DIREXPAND, "direxpand", 0, false) \
    X(DIRSPELL, "dirspell", 0, false) \
    X(DOTGLOB, "dotglob", 0, false) \
    X(EXECFAIL, "execfail", 0, false) \
    X(EXPAND_ALIASES, "expand_aliases", 0, false) \
    X(EXTDEBUG, "extdebug", 0, false) \
    X(EXTGLOB, "extglob", 0, false) \
    X(EXTQUOTE, "extquote", 0, true) \
    X(FAILGLOB, "failglob", 0, false) \
    X(FORCE_FIGNORE, "force_fignore", 0, true) \
    X(GLOBASCIIRANGES, "globasciiranges", 0, true) \
    X(GLOBSKIPDOTS, "globskipdots", 0, true) \
    X(GLOBSTAR, "globstar", 0, false) \
    X(GNU_ERRFMT, "gnu_errfmt", 0, false) \
    X(HISTAPPEND, "histappend", 0, false) \
    X(HISTREEDIT, "histreedit", 0, false) \
    X(HISTVERIFY, "histverify", 0, false) \
    X(HOSTCOMPLETE, "hostcomplete", 0, true) \
    X(HUPONEXIT, "huponexit", 0, false) \
    X(INHERIT_ERREXIT, "inherit_errexit", 0, false) \
    X(INTERACTIVE_COMMENTS, "interactive_comments", 0, true) \
    X(LASTPIPE, "lastpipe", 0, false) \
    X(LITHIST, "lithist", 0, false) \
    X(LOCALVAR_INHERIT, "localvar_inherit", 0, false) \
    X(LOCALVAR_UNSET, "localvar_unset", 0, false) \
    X(LOGIN_SHELL, "login_shell", 0, false) \
    X(MAILWARN, "mailwarn", 0, false) \
    X(NO_EMPTY_CMD_COMPLETION, "no_empty_cmd_completion", 0, false) \
    X(NOCASEGLOB, "nocaseglob", 0, false) \
    X(NOCASEMATCH, "nocasematch", 0, false) \
    X(NOEXPAND_TRANSLATION, "noexpand_translation", 0, false) \
    X(NULLGLOB, "nullglob", 0, false) \
    X(PATSUB_REPLACEMENT, "patsub_replacement", 0, true) \
    X(PROGCOMP, "progcomp", 0, true) \
    X(PROGCOMP_ALIAS, "progcomp_alias", 0, false) \
    X(PROMPTVARS, "promptvars", 0, true) \
    X(RESTRICTED_SHELL, "restricted_shell", 0, false) \
    X(SHIFT_VERBOSE, "shift_verbose", 0, false) \
    X(SOURCEPATH, "sourcepath", 0, true) \
    X(VARREDIR_CLOSE, "varredir_close", 0, false) \
    X(XPG_ECHO, "xpg_echo", 0, false)
// clang-format on

enum shell_option {
#define X(constant, name, letter, initial) OPTION_##constant,
    SET_OPTIONS(X) SHOPT_OPTIONS(X)
#undef X
        OPTION_COUNT,
    FIRST_SHOPT = OPTION_AUTOCD,
};

struct shell;
struct str;

void shell_options_reset(struct shell *sh);
const char *shell_option_name(int option);
// These give -1 for none.
int shell_option_named(const char *name, bool shopt);
int shell_option_of_letter(int letter);
void shell_option_set(struct shell *sh, int option, bool on);
// The value of $-.
void shell_option_letters(const struct shell *sh, struct str *out);
// The value of BASHOPTS or SHELLOPTS.
void shell_option_names(const struct shell *sh, bool shopt, struct str *out);
