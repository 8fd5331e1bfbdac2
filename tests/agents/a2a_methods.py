"""The A2A SDK's client, by the names of the protocol's methods and in JSON."""

import asyncio

from a2a import types
from google.protobuf.json_format import MessageToDict, ParseDict

METHODS = {
    "SendMessage": ("send_message", types.SendMessageRequest),
    "SendStreamingMessage": ("send_message", types.SendMessageRequest),
    "SubscribeToTask": ("subscribe", types.SubscribeToTaskRequest),
    "GetTask": ("get_task", types.GetTaskRequest),
    "ListTasks": ("list_tasks", types.ListTasksRequest),
    "CancelTask": ("cancel_task", types.CancelTaskRequest),
    "CreateTaskPushNotificationConfig": (
        "create_task_push_notification_config",
        types.TaskPushNotificationConfig,
    ),
}


async def events_of(agent, method, params):
    name, request_type = METHODS[method]
    result = getattr(agent, name)(ParseDict(params, request_type()))
    if asyncio.iscoroutine(result):
        yield MessageToDict(await result)
    else:
        async for event in result:
            yield MessageToDict(event)


def described(error):
    return f"{type(error).__name__} {getattr(error, 'code', '')} {error}"
