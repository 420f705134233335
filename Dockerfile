FROM node:24-slim AS build
WORKDIR /src
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY . .
RUN node scripts/build.mjs

# The bundle holds every library, so the image has no node_modules of its own.
FROM node:24-slim
COPY --from=build /src/package.json /opt/edge-sweeper/package.json
COPY --from=build /src/dist/chunks /opt/edge-sweeper/chunks
COPY --from=build /src/dist/edge-sweeper.js /opt/edge-sweeper/edge-sweeper.js
COPY --from=build /src/dist/THIRD-PARTY-NOTICES.txt /opt/edge-sweeper/THIRD-PARTY-NOTICES.txt
RUN ln -s /opt/edge-sweeper/edge-sweeper.js /usr/local/bin/edge-sweeper
# By number, so that the kubelet can tell that it is not root.
USER 1000:1000
ENTRYPOINT ["edge-sweeper"]
