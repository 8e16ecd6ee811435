/* Frames, and text on its way in and out. */
#include <errno.h>
#include <stdlib.h>

#include "protocol/base/memory.h"
#include "protocol/protocol.h"
#include "protocol/wire/reader.h"
#include "protocol/wire/writer.h"
#include "tests/unit/check_main.h"

#define READER(text) \
    ((struct reader){(const uint8_t *)(text), (const uint8_t *)(text) + sizeof(text) - 1, false})

static struct frame parse(const struct buffer *bytes)
{
    struct frame frame;

    ck_assert_int_eq(frame_parse(bytes->data, bytes->size, &frame), (ssize_t)bytes->size);
    return frame;
}

START_TEST(integers_come_back_at_every_width)
{
    struct buffer bytes = {0};

    for (unsigned bits = 0; bits < 63; bits++) {
        int64_t edge = INT64_C(1) << bits;
        int64_t values[] = {edge - 1, edge, -edge, -edge - 1, INT64_MIN, INT64_MAX};
        struct writer writer = writer_begin(&bytes, 1, COUNT_OF(values) + 1);

        for (size_t i = 0; i < COUNT_OF(values); i++)
            writer_int(&writer, values[i]);
        writer_uint(&writer, UINT64_MAX);
        ck_assert_int_eq(writer_end(&writer), 0);

        struct frame frame = parse(&bytes);
        for (size_t i = 0; i < COUNT_OF(values); i++)
            ck_assert_int_eq(reader_int(&frame.fields), values[i]);
        ck_assert_uint_eq(reader_uint(&frame.fields, UINT64_MAX), UINT64_MAX);
        ck_assert(!frame.fields.failed);
        buffer_release(&bytes);
    }
}
END_TEST

START_TEST(a_frame_is_whole_or_not_there)
{
    struct buffer bytes = {0};
    struct writer writer = writer_begin(&bytes, 1, 1);
    struct frame frame;

    writer_text(&writer, span_of("text"));
    writer_end(&writer);
    for (size_t size = 0; size < bytes.size; size++)
        ck_assert_int_eq(frame_parse(bytes.data, size, &frame), 0);

    void *too_much = must_calloc(LIMIT_FRAME, 1);
    writer = writer_begin(&bytes, 2, 1);
    writer_bytes(&writer, too_much, LIMIT_FRAME);
    ck_assert_int_eq(writer_end(&writer), -E2BIG);
    ck_assert_uint_eq(parse(&bytes).kind, 1);
    free(too_much);
    buffer_release(&bytes);
}
END_TEST

START_TEST(a_bad_field_fails_the_reader)
{
    struct reader readers[] = {
        READER("\xdd\x10\0\0\0"), READER("\xdb\xff\xff\xff\xff"),
        READER("\xa2z\0"),        READER("\xff"),
        READER("\x09"),           READER("\xcf\x80\0\0\0\0\0\0\0"),
        READER("\xcd\x01"),       READER("\x01"),
    };

    ck_assert_uint_eq(reader_array(&readers[0]), 0);
    ck_assert_uint_eq(reader_text(&readers[1], SIZE_MAX).size, 0);
    ck_assert_uint_eq(reader_text(&readers[2], SIZE_MAX).size, 0);
    ck_assert_uint_eq(reader_uint(&readers[3], UINT64_MAX), 0);
    ck_assert_uint_eq(reader_uint(&readers[4], 8), 0);
    ck_assert_int_eq(reader_int(&readers[5]), 0);
    ck_assert_int_eq(reader_int(&readers[6]), 0);
    ck_assert(!reader_bool(&readers[7]));
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        ck_assert_msg(readers[i].failed, "reader %zu", i);
}
END_TEST

START_TEST(escaped_text_is_valid_harmless_and_stable)
{
    static const char *const cases[][2] = {
        {"gr\xc3\xbcn \xf0\x9f\x99\x82", "gr\xc3\xbcn \xf0\x9f\x99\x82"},
        {"\t\x7f\xc2\x9b", "\\x09\\x7f\\xc2\\x9b"},
        {"\xc0\xaf\xed\xa0\x80", "\\xc0\\xaf\\xed\\xa0\\x80"},
        {"cut \xe2\x82", "cut \\xe2\\x82"},
    };
    char shown[64];

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        for (size_t j = 0; j < 2; j++)
            ck_assert_str_eq(text_escape_into(shown, sizeof(shown), span_of(cases[i][j])),
                             cases[i][1]);
    }
    ck_assert_str_eq(text_escape_into(shown, 7, span_of("ab\xc3\xbcxyz")), "ab...");
}
END_TEST

START_TEST(numbers_and_basenames)
{
    uint64_t number = 0;

    ck_assert(span_number(span_of("\xef\xbb\xbf \"18\"\r\n"), 5, 31, &number) && number == 18);
    ck_assert(!span_number(span_of("18446744073709551616"), 0, UINT64_MAX, &number));
    ck_assert(!span_number(span_of(""), 0, 1, &number) &&
              !span_number(span_of("1x"), 0, 99, &number));
    ck_assert_str_eq(text_basename("/build/a/b\\c.cu"), "b\\c.cu");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, integers_come_back_at_every_width);
    tcase_add_test(tests, a_frame_is_whole_or_not_there);
    tcase_add_test(tests, a_bad_field_fails_the_reader);
    tcase_add_test(tests, escaped_text_is_valid_harmless_and_stable);
    tcase_add_test(tests, numbers_and_basenames);
}
