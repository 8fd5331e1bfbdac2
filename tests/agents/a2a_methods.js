// The A2A SDK's client, by the names of the protocol's methods and in JSON.

import * as types from "@a2a-js/sdk";

const { StreamResponse, Task, TaskPushNotificationConfig: PushConfig } = types;
const taskResponse = { toJSON: (task) => ({ task: Task.toJSON(task) }) };
const METHODS = {
  SendMessage: ["sendMessage", types.SendMessageRequest, taskResponse],
  SendStreamingMessage: ["sendMessageStream", types.SendMessageRequest, StreamResponse],
  SubscribeToTask: ["resubscribeTask", types.SubscribeToTaskRequest, StreamResponse],
  GetTask: ["getTask", types.GetTaskRequest, Task],
  ListTasks: ["listTasks", types.ListTasksRequest, types.ListTasksResponse],
  CancelTask: ["cancelTask", types.CancelTaskRequest, Task],
  CreateTaskPushNotificationConfig: ["createTaskPushNotificationConfig", PushConfig, PushConfig],
};

export async function* eventsOf(agent, method, params) {
  const [name, Request, Response] = METHODS[method];
  const result = await agent[name](Request.fromJSON(params));
  for await (const event of Symbol.asyncIterator in result ? result : [result]) {
    yield Response.toJSON(event);
  }
}

export function described(error) {
  return `${error.name} ${error.code ?? ""} ${error.message}`;
}
