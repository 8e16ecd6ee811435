#include "daemon/serve/producer.h"

#include "protocol/wire/writer.h"

void producer_answer_lease(struct process *process, uint64_t question, enum lease_answer answer)
{
    struct connection *connection = process->producer->connection;
    struct writer writer = writer_begin(&connection->out, MESSAGE_LEASE_ANSWER, 3);

    writer_uint(&writer, question);
    writer_bool(&writer, answer != ANSWER_DENIED);
    writer_bool(&writer, answer == ANSWER_CONTENDED);
    writer_end(&writer);
    connection_send(connection);
}

void producer_instruct(struct process *process, const struct settings *settings)
{
    struct connection *connection = process->producer->connection;

    settings_write(&connection->out, settings, process->progress.serial);
    connection_send(connection);
}

void producer_charge(struct process *process)
{
    quota_charge(&process->producer->server->quota, process->producer->connection);
}

void producer_flush(struct process *process, uint64_t id)
{
    struct connection *connection = process->producer->connection;
    struct writer writer = writer_begin(&connection->out, MESSAGE_FLUSH, 1);

    writer_uint(&writer, id);
    writer_end(&writer);
    connection_send(connection);
    process->producer->flush_asked = id;
}

void producer_recall(struct process *process)
{
    process->producer->recall = ++process->producer->server->flushes;
    producer_flush(process, process->producer->recall);
}

void producer_dismiss(struct process *process)
{
    process->producer->dismissal = ++process->producer->server->flushes;
    producer_flush(process, process->producer->dismissal);
}

bool producer_has_flushed(const struct process *process, uint64_t id)
{
    const struct producer *producer = process->producer;

    /* One that arrived after the request was not asked. */
    return producer->flush_confirmed >= id || producer->flush_asked < id;
}
