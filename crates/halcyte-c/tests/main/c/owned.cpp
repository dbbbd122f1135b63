#include <halcyte.hpp>

#include <cassert>
#include <cstring>
#include <utility>
#include <vector>

using halcyte::check;

static halcyte::Buffer buffer(HalcyteDevice device, uint32_t value) {
    HalcyteBufferDesc desc = {};
    desc.size = sizeof value;
    desc.data = &value;
    halcyte::Buffer made;
    check(halcyte_buffer_create(device, &desc, made.out()));
    return made;
}

int main() {
    try {
        halcyte::Device device;
        check(halcyte_device_create(nullptr, device.out()));
        std::vector<halcyte::Buffer> buffers;
        for (uint32_t value = 0; value < 5; value++) buffers.push_back(buffer(device, value));
        buffers[0] = std::move(buffers[4]);
        assert(buffers[0] && !buffers[4] && halcyte_live_handles() == 5);

        halcyte::Encoder encoder;
        check(halcyte_encoder_create(device, HALCYTE_QUEUE_MAIN, encoder.out()));
        check(halcyte_copy_buffer(encoder, {buffers[0], 0, 0}, {buffers[1], 0, 0}));
        check(halcyte_submit(device, encoder, nullptr));
        uint32_t found = 0;
        check(halcyte_buffer_read(buffers[1], 0, &found, sizeof found));
        assert(found == 4);
        check(halcyte_buffer_read(buffers[1], 4, &found, sizeof found));
    } catch (halcyte::Error const &error) {
        assert(error.status() == HALCYTE_ERROR_OUT_OF_RANGE && halcyte_live_handles() == 0);
        // The submitted encoder's destructor has left the message alone.
        return std::strcmp(error.what(), halcyte_last_error()) != 0;
    }
    return 1;
}
