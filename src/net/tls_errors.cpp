#include "net/tls_errors.hpp"

#include <string>
#include <vector>

#include <openssl/err.h>
#include <openssl/ssl.h>

#include "base/text.hpp"
#include "net/certificates.hpp"

namespace berth::net {
namespace {

const char* plain_words(int reason) {
  switch (reason) {
    case SSL_R_TLSV1_ALERT_UNKNOWN_CA:
    case SSL_R_TLSV1_ALERT_DECRYPT_ERROR:
      return "the other side does not trust the CA that signed our certificate";
    case SSL_R_SSLV3_ALERT_CERTIFICATE_EXPIRED:
      return "the other side refused our certificate, which has expired";
    case SSL_R_SSLV3_ALERT_BAD_CERTIFICATE:
    case SSL_R_SSLV3_ALERT_UNSUPPORTED_CERTIFICATE:
      return "the other side refused our certificate, which may be for another role or region";
    case SSL_R_TLSV13_ALERT_CERTIFICATE_REQUIRED:
      return "the other side requires a client certificate";
    case SSL_R_SSLV3_ALERT_HANDSHAKE_FAILURE:
      return "the other side has none of our cipher suites, or requires a client certificate";
    case SSL_R_PEER_DID_NOT_RETURN_A_CERTIFICATE:
      return "the other side showed no certificate";
    case SSL_R_TLSV1_ALERT_PROTOCOL_VERSION:
    case SSL_R_UNSUPPORTED_PROTOCOL:
      return "the two sides have no version of TLS in common";
    case SSL_R_WRONG_VERSION_NUMBER:
      return "the other side does not speak TLS";
    case SSL_R_UNEXPECTED_EOF_WHILE_READING:
      return "the other side closed the connection";
    default:
      return nullptr;
  }
}

// The codes are OpenSSL's.
class TlsCategory final : public std::error_category {
 public:
  const char* name() const noexcept override { return "tls"; }
  std::string message(int code) const override {
    const auto packed = static_cast<unsigned long>(code);
    const char* words = ERR_GET_LIB(packed) == ERR_LIB_SSL ? plain_words(ERR_GET_REASON(packed)) : nullptr;
    if (words != nullptr) return words;
    const char* reason = ERR_reason_error_string(packed);
    return reason != nullptr ? to_lower(reason) : "the peer broke the rules of TLS";
  }
};

// Where a connection keeps the std::string of note_distrust().
int distrust_slot() {
  static const int slot = SSL_get_ex_new_index(
      0, nullptr, nullptr, nullptr,
      [](void*, void* note, CRYPTO_EX_DATA*, int, long, void*) { delete static_cast<std::string*>(note); });
  return slot;
}

std::string wrong_name(X509_STORE_CTX* chain) {
  const CertificateFacts shown = facts_of(X509_STORE_CTX_get0_cert(chain));
  std::vector<std::string> names = shown.dns_names;
  names.insert(names.end(), shown.ip_addresses.begin(), shown.ip_addresses.end());
  std::string text = "it is for " + quote(names.empty() ? shown.common_name : join(names, ", "));

  X509_VERIFY_PARAM* const rules = X509_STORE_CTX_get0_param(chain);
  std::vector<std::string> wanted;
  while (const char* name = X509_VERIFY_PARAM_get0_host(rules, static_cast<int>(wanted.size()))) {
    wanted.emplace_back(name);
  }
  return text + ", not for " + (wanted.empty() ? "this address" : join(wanted, " or "));
}

std::string explain_distrust(X509_STORE_CTX* chain) {
  const int verdict = X509_STORE_CTX_get_error(chain);
  std::string said = X509_verify_cert_error_string(verdict);
  X509* const culprit = X509_STORE_CTX_get_current_cert(chain);
  if (culprit == nullptr) return said;
  const CertificateFacts facts = facts_of(culprit);
  switch (verdict) {
    case X509_V_ERR_HOSTNAME_MISMATCH:
    case X509_V_ERR_IP_ADDRESS_MISMATCH:
      return fmt::format("{}: {}", said, wrong_name(chain));
    case X509_V_ERR_CERT_HAS_EXPIRED:
      return fmt::format("{}: {} was valid until {}", said, quote(facts.common_name),
                         format_timestamp(facts.expires));
    case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT:
    case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY:
    case X509_V_ERR_UNABLE_TO_VERIFY_LEAF_SIGNATURE:
    case X509_V_ERR_SELF_SIGNED_CERT_IN_CHAIN:
      return fmt::format("it was signed by an unknown CA, {}", quote(facts.issuer));
    default:
      return said;
  }
}

}  // namespace

std::error_code take_error() {
  static const TlsCategory category;
  const unsigned long first = ERR_get_error();
  ERR_clear_error();
  if (first == 0) return std::make_error_code(std::errc::connection_aborted);
  if (ERR_SYSTEM_ERROR(first)) return {ERR_GET_REASON(first), std::generic_category()};
  return {static_cast<int>(first), category};
}

int note_distrust(int trusted, X509_STORE_CTX* chain) {
  auto* const ssl =
      static_cast<SSL*>(X509_STORE_CTX_get_ex_data(chain, SSL_get_ex_data_X509_STORE_CTX_idx()));
  if (trusted == 1 || SSL_get_ex_data(ssl, distrust_slot()) != nullptr) return trusted;
  SSL_set_ex_data(ssl, distrust_slot(), new std::string(explain_distrust(chain)));
  return trusted;
}

Error handshake_error(SSL* ssl, std::error_code cause) {
  if (const auto* note = static_cast<const std::string*>(SSL_get_ex_data(ssl, distrust_slot()))) {
    return make_error(ErrorKind::unavailable, "the {}'s certificate is not trusted: {}",
                      SSL_is_server(ssl) == 1 ? "caller" : "server", *note);
  }
  return make_error(ErrorKind::unavailable, "the TLS handshake failed: {}", words_of(cause));
}

std::string words_of(std::error_code error) {
  return error.category() == std::generic_category() ? to_lower(error.message()) : error.message();
}

}  // namespace berth::net
