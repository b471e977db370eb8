#include "agent/secrets.h"

#include "base/wildcard.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define NAME_CHARACTERS LETTERS "0123456789_.-"

enum { SHORTEST_TOKEN = 20 };

// Matched against a name's letters, in lower case.
static const char *const SECRET_NAMES[] = {
    "*passw*", "*passphrase*", "*pass",       "*pwd",     "*secret*",           "*token*",  "*credential*",
    "*auth*",  "*key",         "*keys",       "*keyid",   "*header*",           "*cookie*", "*signature*",
    "*jwt*",   "*dsn",         "*jaasconfig", "*bearer*", "*connectionstring*",
};

// How well-known tokens begin: JWT, AWS, GitHub, GitLab, Grafana, Slack and others' API keys.
static const char *const TOKEN_STARTS[] = {"eyJ",    "AKIA", "ASIA",  "ghp_",  "ghs_",  "github_pat_",
                                           "glpat-", "glc_", "glsa_", "xoxb-", "xoxp-", "sk_live_"};

static bool is_secret_name(const char *name, size_t size) {
    char letters[256];
    size_t count = 0;
    for (size_t i = size - MIN(size, sizeof letters - 1); i < size; i++)
        if (strchr(LETTERS, name[i])) letters[count++] = (char)(name[i] | ('a' - 'A'));
    letters[count] = '\0';
    for (size_t i = 0; i < COUNT_OF(SECRET_NAMES); i++)
        if (wildcard_matches(SECRET_NAMES[i], letters)) return true;
    return false;
}

static bool is_token(const char *word, size_t size) {
    for (size_t i = 0; size >= SHORTEST_TOKEN && i < COUNT_OF(TOKEN_STARTS); i++)
        if (!strncmp(word, TOKEN_STARTS[i], strlen(TOKEN_STARTS[i]))) return true;
    return false;
}

// Where the value of a name begins, as in name=value, "name":value, Name: value and --name value; or NULL.
static const char *value_of(const char *name, size_t size) {
    const char *after = name + size;
    if (*after == '=') return after + 1;
    if (!strncmp(after, "\":", 2) || !strncmp(after, ": ", 2)) return after + 2;
    return *name == '-' && *after == ' ' && after[1] != '-' ? after + 1 : NULL;
}

// The @ that ends the user and password in scheme://user:password@host, or NULL.
static const char *end_of_credentials(const char *authority) {
    return memrchr(authority, '@', strcspn(authority, " "));
}

static const char *next_option(const char *text) {
    const char *next = strstr(text, " -");
    return next ? next : strchr(text, '\0');
}

void secrets_put_hidden(struct buffer *out, const char *arguments) {
    for (const char *at = arguments; *at;) {
        size_t size = strspn(at, NAME_CHARACTERS);
        const char *value = size ? value_of(at, size) : NULL, *secret = NULL, *end = NULL;
        if (is_token(at, size))
            end = next_option(secret = at);
        else if (value && is_secret_name(at, size))
            end = next_option(secret = value);
        else if (!strncmp(at, "://", 3))
            end = end_of_credentials(secret = at + 3);
        size_t shown = end ? (size_t)(secret - at) : MAX(size, 1);
        buffer_put(out, at, shown);
        if (end) buffer_put_text(out, "***");
        at = end ? end : at + shown;
    }
}
