#include "net/certificates.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <ctime>
#include <memory>

#include <arpa/inet.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include "base/text.hpp"
#include "net/tls_errors.hpp"

namespace berth::net {
namespace {

template <auto release>
struct Releaser {
  void operator()(auto* object) const { release(object); }
};
template <class T, auto release>
using Owned = std::unique_ptr<T, Releaser<release>>;

using Certificate = Owned<X509, X509_free>;
using PrivateKey = Owned<EVP_PKEY, EVP_PKEY_free>;
using MemoryBio = Owned<BIO, BIO_free>;
using BigNumber = Owned<BIGNUM, BN_free>;

constexpr int serial_bits = 127;
// So that a machine whose clock is a little behind accepts a new certificate.
constexpr Duration clock_allowance = 1min;

MemoryBio reader_of(std::string_view text) {
  return MemoryBio(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())));
}

template <class Write>
std::string written_by(Write write) {
  const MemoryBio out(BIO_new(BIO_s_mem()));
  write(out.get());
  std::string text(BIO_ctrl_pending(out.get()), '\0');
  BIO_read(out.get(), text.data(), static_cast<int>(text.size()));
  return text;
}

// OpenSSL would ask the terminal for the password of an encrypted key.
int no_password(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*context*/) {
  return -1;
}

Certificate parse_certificate(std::string_view pem) {
  Certificate certificate(PEM_read_bio_X509(reader_of(pem).get(), nullptr, no_password, nullptr));
  ERR_clear_error();
  return certificate;
}

std::string bytes_of(const ASN1_STRING* text) {
  return {reinterpret_cast<const char*>(ASN1_STRING_get0_data(text)),
          static_cast<size_t>(ASN1_STRING_length(text))};
}

std::string common_name_in(const X509_NAME* name) {
  const int index = X509_NAME_get_index_by_NID(name, NID_commonName, -1);
  return index < 0 ? "" : bytes_of(X509_NAME_ENTRY_get_data(X509_NAME_get_entry(name, index)));
}

std::string serial_of(const X509* certificate) {
  const BigNumber number(ASN1_INTEGER_to_BN(X509_get0_serialNumber(certificate), nullptr));
  char* const digits = number ? BN_bn2dec(number.get()) : nullptr;
  std::string text = digits != nullptr ? digits : "";
  OPENSSL_free(digits);
  return text;
}

Timestamp expiry_of(const X509* certificate) {
  // Some certificates last until the year 9999, which a Timestamp cannot hold.
  constexpr int64_t latest = std::chrono::floor<std::chrono::seconds>(Duration::max()).count();
  std::tm parts{};
  ASN1_TIME_to_tm(X509_get0_notAfter(certificate), &parts);
  return Timestamp(std::chrono::seconds(std::clamp<int64_t>(timegm(&parts), 0, latest)));
}

void add_alternative_name(const GENERAL_NAME& name, CertificateFacts& facts) {
  if (name.type == GEN_DNS) facts.dns_names.push_back(bytes_of(name.d.dNSName));
  if (name.type != GEN_IPADD) return;
  const std::string bytes = bytes_of(name.d.iPAddress);
  if (bytes.size() != sizeof(in_addr) && bytes.size() != sizeof(in6_addr)) return;
  std::array<char, INET6_ADDRSTRLEN> text{};
  inet_ntop(bytes.size() == sizeof(in_addr) ? AF_INET : AF_INET6, bytes.data(), text.data(), text.size());
  facts.ip_addresses.emplace_back(text.data());
}

// "DNS:a,DNS:b". The check also keeps a name from adding entries of its own.
Result<std::string> list_of_names(std::string_view prefix, const std::vector<std::string>& names) {
  const auto is_allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '.' || c == '_' || c == '*';
  };
  std::vector<std::string> entries;
  for (const std::string& name : names) {
    if (name.empty() || !std::ranges::all_of(name, is_allowed)) {
      return invalid("{} is not a DNS name", quote(name));
    }
    entries.push_back(fmt::format("{}DNS:{}", prefix, name));
  }
  return join(entries, ",");
}

bool is_ip_address(const std::string& text) {
  in6_addr room{};
  return inet_pton(AF_INET, text.c_str(), &room) == 1 || inet_pton(AF_INET6, text.c_str(), &room) == 1;
}

// A certificate with a new key, until it is signed.
class Draft {
 public:
  explicit Draft(const Validity& validity) {
    const BigNumber serial(BN_new());
    const auto set_time = [](ASN1_TIME* field, Timestamp time) {
      return ASN1_TIME_set(field, std::chrono::system_clock::to_time_t(time)) != nullptr;
    };
    is_sound_ = key_ && X509_set_version(get(), X509_VERSION_3) == 1 &&
                BN_rand(serial.get(), serial_bits, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) == 1 &&
                BN_to_ASN1_INTEGER(serial.get(), X509_get_serialNumber(get())) != nullptr &&
                set_time(X509_getm_notBefore(get()), validity.from - clock_allowance) &&
                set_time(X509_getm_notAfter(get()), saturating_add(validity.from, validity.length)) &&
                X509_set_pubkey(get(), key_.get()) == 1;
  }

  X509* get() const { return certificate_.get(); }
  EVP_PKEY* key() const { return key_.get(); }

  Status name(const std::string& field, const std::string& value) {
    if (X509_NAME_add_entry_by_txt(X509_get_subject_name(get()), field.c_str(), MBSTRING_UTF8,
                                   reinterpret_cast<const unsigned char*>(value.c_str()), -1, -1, 0) == 1) {
      return {};
    }
    return invalid("{} cannot be a certificate's {}: {}", quote(value), field, take_error().message());
  }

  void extend(int kind, const std::string& value, X509* issuer = nullptr) {
    X509V3_CTX context{};
    X509V3_set_ctx(&context, issuer != nullptr ? issuer : get(), get(), nullptr, nullptr, 0);
    const Owned<X509_EXTENSION, X509_EXTENSION_free> extension(
        X509V3_EXT_conf_nid(nullptr, &context, kind, value.c_str()));
    is_sound_ = is_sound_ && extension && X509_add_ext(get(), extension.get(), -1) == 1;
  }

  Result<KeyedCertificate> sign(X509* issuer, EVP_PKEY* issuer_key) {
    is_sound_ = is_sound_ && X509_set_issuer_name(get(), X509_get_subject_name(issuer)) == 1;
    extend(NID_subject_key_identifier, "hash");
    if (issuer != get() && X509_get0_subject_key_id(issuer) != nullptr) {
      extend(NID_authority_key_identifier, "keyid", issuer);
    }
    const EVP_MD* const digest = EVP_PKEY_is_a(issuer_key, "ED25519") == 1 ? nullptr : EVP_sha256();
    if (!is_sound_ || X509_sign(get(), issuer_key, digest) <= 0) {
      return failure("cannot make the certificate: {}", take_error().message());
    }
    const auto write_certificate = [this](BIO* out) { PEM_write_bio_X509(out, get()); };
    const auto write_key = [this](BIO* out) {
      PEM_write_bio_PrivateKey_traditional(out, key(), nullptr, nullptr, 0, nullptr, nullptr);
    };
    return KeyedCertificate{written_by(write_certificate), written_by(write_key)};
  }

 private:
  Certificate certificate_{X509_new()};
  PrivateKey key_{EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256")};
  bool is_sound_ = false;
};

// So that a certificate which nobody would accept is never written.
Status check_issued(const std::string& pem, X509* authority) {
  const Certificate certificate = parse_certificate(pem);
  const Owned<X509_STORE, X509_STORE_free> trusted(X509_STORE_new());
  const Owned<X509_STORE_CTX, X509_STORE_CTX_free> chain(X509_STORE_CTX_new());
  X509_STORE_add_cert(trusted.get(), authority);
  X509_STORE_set_flags(trusted.get(), X509_V_FLAG_PARTIAL_CHAIN | X509_V_FLAG_NO_CHECK_TIME);
  X509_STORE_CTX_init(chain.get(), trusted.get(), certificate.get(), nullptr);
  if (X509_verify_cert(chain.get()) == 1) return {};
  ERR_clear_error();
  const int verdict = X509_STORE_CTX_get_error(chain.get());
  if (verdict != X509_V_ERR_PERMITTED_VIOLATION) {
    return invalid("the CA cannot sign this certificate: {}", X509_verify_cert_error_string(verdict));
  }
  return invalid("the CA may sign only for names in {}", join(facts_of(authority).permitted_domains, ", "));
}

}  // namespace

Result<KeyedCertificate> create_authority(const AuthoritySpec& spec) {
  const Result<std::string> permitted = list_of_names("permitted;", spec.permitted_domains);
  if (!permitted) return permitted.error();
  Draft draft(spec.validity);
  auto subject = spec.subject;
  subject.emplace_back(
      "CN", spec.common_name.empty() ? "Berth Agent CA " + serial_of(draft.get()) : spec.common_name);
  for (const auto& [field, value] : subject) {
    if (const Status named = draft.name(field, value); !named) return named.error();
  }
  draft.extend(NID_key_usage, "critical,digitalSignature,keyCertSign,cRLSign");
  draft.extend(NID_basic_constraints, "critical,CA:TRUE");
  if (!permitted->empty()) draft.extend(NID_name_constraints, "critical," + *permitted);
  return draft.sign(draft.get(), draft.key());
}

Result<KeyedCertificate> issue_certificate(const CertificateSpec& spec, const KeyedCertificate& authority) {
  const Certificate issuer = parse_certificate(authority.certificate);
  if (!issuer) return invalid("the CA's certificate is not one in PEM form");
  const PrivateKey issuer_key(
      PEM_read_bio_PrivateKey(reader_of(authority.key).get(), nullptr, no_password, nullptr));
  const bool belongs = issuer_key && X509_check_private_key(issuer.get(), issuer_key.get()) == 1;
  ERR_clear_error();
  if (!issuer_key) return invalid("the CA's key is not an unencrypted private key in PEM form");
  if (!belongs) return invalid("the CA's key does not belong to its certificate");
  if (X509_check_ca(issuer.get()) == 0) return invalid("that certificate is not a CA's");
  if (const Timestamp expires = expiry_of(issuer.get()); expires < spec.validity.from) {
    return invalid("the CA expired at {}", format_timestamp(expires));
  }

  Result<std::string> names = list_of_names("", spec.dns_names);
  if (!names) return names.error();
  for (const std::string& address : spec.ip_addresses) {
    if (!is_ip_address(address)) return invalid("{} is not an IP address", quote(address));
    *names += ",IP:" + address;
  }
  Draft draft(spec.validity);
  if (const Status named = draft.name("CN", spec.dns_names.at(0)); !named) return named.error();
  draft.extend(NID_key_usage, "critical,digitalSignature");
  draft.extend(NID_ext_key_usage, "serverAuth,clientAuth");
  draft.extend(NID_basic_constraints, "critical,CA:FALSE");
  draft.extend(NID_subject_alt_name, *names);
  Result<KeyedCertificate> issued = draft.sign(issuer.get(), issuer_key.get());
  if (!issued) return issued;
  if (const Status sound = check_issued(issued->certificate, issuer.get()); !sound) return sound.error();
  return issued;
}

Result<CertificateFacts> inspect_certificate(std::string_view pem) {
  const Certificate certificate = parse_certificate(pem);
  if (!certificate) return invalid("it holds no certificate in PEM form");
  return facts_of(certificate.get());
}

CertificateFacts facts_of(X509* certificate) {
  const X509_NAME* const subject = X509_get_subject_name(certificate);
  CertificateFacts facts{
      .serial = serial_of(certificate),
      .subject = written_by([&](BIO* out) { X509_NAME_print_ex(out, subject, 0, XN_FLAG_RFC2253); }),
      .common_name = common_name_in(subject),
      .issuer = common_name_in(X509_get_issuer_name(certificate)),
      .expires = expiry_of(certificate)};

  const Owned<GENERAL_NAMES, GENERAL_NAMES_free> names(
      static_cast<GENERAL_NAMES*>(X509_get_ext_d2i(certificate, NID_subject_alt_name, nullptr, nullptr)));
  for (int i = 0; names && i < sk_GENERAL_NAME_num(names.get()); ++i) {
    add_alternative_name(*sk_GENERAL_NAME_value(names.get(), i), facts);
  }
  const Owned<NAME_CONSTRAINTS, NAME_CONSTRAINTS_free> constraints(
      static_cast<NAME_CONSTRAINTS*>(X509_get_ext_d2i(certificate, NID_name_constraints, nullptr, nullptr)));
  for (int i = 0; constraints && i < sk_GENERAL_SUBTREE_num(constraints->permittedSubtrees); ++i) {
    const GENERAL_NAME* const base = sk_GENERAL_SUBTREE_value(constraints->permittedSubtrees, i)->base;
    if (base->type == GEN_DNS) facts.permitted_domains.push_back(bytes_of(base->d.dNSName));
  }
  return facts;
}

}  // namespace berth::net
