import type { Notice } from './notice.ts';

const ZERO_WIDTH_SPACE = '\u200b';

/**
 * Slack makes mentions and links of what stands in angle brackets, and a backtick would end the code block. Other chats
 * that take Slack's format ping for a bare `@name`.
 */
function inert(text: string): string {
  return text
    .replaceAll('&', '&amp;')
    .replaceAll('<', '&lt;')
    .replaceAll('>', '&gt;')
    .replaceAll('`', "'")
    .replace(/(?<![a-z0-9])@|@(?=(all|channel|everyone|here)\b)/gi, `@${ZERO_WIDTH_SPACE}`);
}

/** The body for an incoming webhook. The code block keeps the indents, and commands as they are to be typed. */
export function slackMessageOf({ subject, message }: Notice) {
  return { text: `${inert(subject)}\n\`\`\`\n${inert(message)}\n\`\`\``, unfurl_links: false, unfurl_media: false };
}
