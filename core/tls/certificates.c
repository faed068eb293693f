#include "tls/certificates.h"

#include "base/memory.h"

#include <openssl/rand.h>
#include <openssl/x509v3.h>

// Certificates start a day ago, for clocks that are behind. Clients refuse long-lived servers.
enum { DAYS_BEFORE = 1, AUTHORITY_DAYS = 3650, SERVER_DAYS = 390, LONGEST_COMMON_NAME = 64 };

struct extension {
    int id;
    const char *value;
};

EVP_PKEY *key_create(void) {
    return EVP_EC_gen("P-256");
}

void identity_free(struct identity *identity) {
    EVP_PKEY_free(identity->key);
    X509_free(identity->certificate);
    *identity = (struct identity){0};
}

static X509 *begin_certificate(EVP_PKEY *key, const char *name, int days) {
    X509 *certificate = X509_new();
    uint64_t serial;
    if (!certificate || RAND_bytes((unsigned char *)&serial, sizeof serial) != 1 ||
        !X509_set_version(certificate, X509_VERSION_3) ||
        !ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), serial | 1) ||
        !X509_time_adj_ex(X509_getm_notBefore(certificate), -DAYS_BEFORE, 0, NULL) ||
        !X509_time_adj_ex(X509_getm_notAfter(certificate), days, 0, NULL) ||
        !X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_ASC,
                                    (const unsigned char *)name,
                                    (int)strnlen(name, LONGEST_COMMON_NAME), -1, 0) ||
        !X509_set_pubkey(certificate, key)) {
        X509_free(certificate);
        return NULL;
    }
    return certificate;
}

static bool finish_certificate(X509 *certificate, const struct identity *issuer,
                               const struct extension *extensions, size_t count) {
    X509V3_CTX context = {0};
    X509V3_set_ctx(&context, issuer->certificate, certificate, NULL, NULL, 0);
    bool ok = X509_set_issuer_name(certificate, X509_get_subject_name(issuer->certificate));
    for (size_t i = 0; ok && i < count; i++) {
        X509_EXTENSION *made =
            X509V3_EXT_conf_nid(NULL, &context, extensions[i].id, extensions[i].value);
        ok = made && X509_add_ext(certificate, made, -1);
        X509_EXTENSION_free(made);
    }
    return ok && X509_sign(certificate, issuer->key, EVP_sha256()) > 0;
}

bool authority_create(struct identity *authority) {
    static const struct extension extensions[] = {
        {NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
        {NID_key_usage, "critical,keyCertSign,cRLSign"},
        {NID_subject_key_identifier, "hash"},
    };
    // Clients find an issuer by its name, so no two authorities may share one.
    uint32_t number;
    char name[LONGEST_COMMON_NAME];
    if (RAND_bytes((unsigned char *)&number, sizeof number) != 1) {
        return false;
    }
    snprintf(name, sizeof name, "moonbox sandbox %08x", number);
    return (authority->key = key_create()) &&
           (authority->certificate = begin_certificate(authority->key, name, AUTHORITY_DAYS)) &&
           finish_certificate(authority->certificate, authority, extensions, COUNT_OF(extensions));
}

X509 *authority_sign(const struct identity *authority, EVP_PKEY *key, const char *host) {
    ASN1_OCTET_STRING *address = a2i_IPADDRESS(host);
    char alternative_name[300];
    snprintf(alternative_name, sizeof alternative_name, "%s:%s", address ? "IP" : "DNS", host);
    ASN1_OCTET_STRING_free(address);
    const struct extension extensions[] = {
        {NID_basic_constraints, "critical,CA:FALSE"},
        {NID_key_usage, "critical,digitalSignature"},
        {NID_ext_key_usage, "serverAuth"},
        {NID_subject_key_identifier, "hash"},
        {NID_authority_key_identifier, "keyid"},
        {NID_subject_alt_name, alternative_name},
    };
    X509 *certificate = begin_certificate(key, host, SERVER_DAYS);
    if (certificate &&
        !finish_certificate(certificate, authority, extensions, COUNT_OF(extensions))) {
        X509_free(certificate);
        return NULL;
    }
    return certificate;
}
