/* The input as a configuration file. */
#include "daemon/config/read.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

static int read_config(struct config *config, const void *bytes, size_t size, struct error *error)
{
    struct fuzz_file file = fuzz_file_create(bytes, size);

    config_init(config);
    int result = config_read_file(config, file.path, error);
    if (result == 0)
        result = config_check(config, file.path, error);
    REQUIRE(result == 0 || !strncmp(error->text, file.path, strlen(file.path)));
    fuzz_file_destroy(&file);
    return result;
}

static void require_same(const struct config *a, const struct config *b)
{
    REQUIRE(a->standing_count == b->standing_count && a->lease_ms == b->lease_ms);
    REQUIRE(!memcmp(&a->limits, &b->limits, sizeof(a->limits)));
    for (size_t i = 0; i < a->standing_count; i++) {
        REQUIRE(!strcmp(a->standing[i].name, b->standing[i].name));
        REQUIRE(a->standing[i].terms.tier == b->standing[i].terms.tier);
        REQUIRE(tags_equal(&a->standing[i].tags, &b->standing[i].tags));
        REQUIRE(a->standing[i].exclusions.count == b->standing[i].exclusions.count);
    }
}

/* A file that is accepted reads the same with CRLF and trailing comments. */
static void check_respelled(const uint8_t *bytes, size_t size, const struct config *expected)
{
    struct buffer text = {0};
    struct config config;
    struct error error;

    for (size_t i = 0; i < size; i++) {
        bool ends_line = bytes[i] == '\n' && (i == 0 || bytes[i - 1] != '\r');

        buffer_append(&text, ends_line ? " #\r\n" : (const char *)&bytes[i], ends_line ? 4 : 1);
    }
    if (read_config(&config, text.data, text.size, &error) == 0)
        require_same(&config, expected);
    else
        REQUIRE(strstr(error.text, "the line is too long"));
    config_release(&config);
    buffer_release(&text);
}

bool fuzz_decode(const uint8_t *bytes, size_t size)
{
    struct config config;
    struct error error;
    bool accepted = read_config(&config, bytes, size, &error) == 0;

    if (accepted)
        check_respelled(bytes, size, &config);
    config_release(&config);
    return accepted;
}
