#pragma once

#include <tlm>

namespace tilesim {

// A generic payload that carries a `Body` as its extension. It is made once and sent many times.
template <class Body>
class Message {
 public:
  Message() { payload_.set_extension(&extension_); }
  ~Message() { payload_.clear_extension(&extension_); }

  Body* operator->() { return &extension_.body; }
  Body& operator*() { return extension_.body; }
  tlm::tlm_generic_payload& payload() { return payload_; }

  // Null for a payload without one.
  static Body* body_of(const tlm::tlm_generic_payload& payload) {
    auto* extension = payload.get_extension<Extension>();
    return extension == nullptr ? nullptr : &extension->body;
  }

 private:
  struct Extension : tlm::tlm_extension<Extension> {
    tlm::tlm_extension_base* clone() const override { return new Extension(*this); }
    void copy_from(const tlm::tlm_extension_base& other) override {
      body = static_cast<const Extension&>(other).body;
    }
    Body body{};
  };

  Extension extension_;
  tlm::tlm_generic_payload payload_;
};

}  // namespace tilesim
