asyncapi: 3.0.0
info:
  title: oddwatch
  version: '1'
  description: Alerts about cameras and disks, as CloudEvents 1.0 in structured mode.
defaultContentType: application/cloudevents+json
servers:
  kafka:
    host: 127.0.0.1:19092
    protocol: kafka
channels:
  alerts:
    address: '{prefix}.alerts'
    description: Delivery is at least once, and an old event may be repeated after a newer one. For each `data.incident`,
      act on an event only if its `data.sequence` is the highest so far.
    parameters:
      prefix:
        description: '`kafka.prefix` in the config.'
        default: oddwatch
    messages:
      alert:
        name: alert
        bindings:
          kafka:
            key:
              type: string
              description: The event's subject.
        payload:
          description: Delivery is at least once, and an old event may be repeated after a newer one. For each `data.incident`,
            act on an event only if its `data.sequence` is the highest so far.
          properties:
            specversion:
              const: '1.0'
              type: string
            id:
              description: A repeated delivery has the same id.
              type: string
            source:
              type: string
            type:
              description: What happened. Later versions may add kinds.
              oneOf:
              - const: oddwatch.camera.outlier
                description: Something in view is unlike what this camera has learned.
              - const: oddwatch.camera.intrusion
                description: Something moves or appears in an armed zone.
              - const: oddwatch.camera.silent
                description: No frame has arrived for `silent_after`.
              - const: oddwatch.camera.frozen
                description: Frames arrive, but all show the very same picture.
              - const: oddwatch.camera.covered
                description: 'The picture has lost its detail: covered, or in the dark.'
              - const: oddwatch.camera.blurred
                description: The picture is much less sharp than it was.
              - const: oddwatch.camera.damaged
                description: A band of the picture stays garbled or hidden.
              - const: oddwatch.camera.scene_changed
                description: 'The whole view changed: new light, or moved.'
              - const: oddwatch.camera.blind
                description: It fails its self-test, or cannot see into an armed zone.
              - const: oddwatch.disk.outlier
                description: The disk's recent readings are unlike those of healthy disks.
              - const: oddwatch.disk.failing
                description: The disk itself reports that it is failing.
              - const: oddwatch.disk.degraded
                description: The disk has damage, wear or heat that is past a limit.
              - const: oddwatch.disk.unreadable
                description: A device is there, but its SMART data cannot be read.
              - const: oddwatch.disk.missing
                description: A disk that used to report has stopped.
              - const: oddwatch.fleet.cameras
                description: Several cameras went wrong together; `sources` names them.
              - const: oddwatch.fleet.drift
                description: The disks as a population have moved away from their reference.
              - const: oddwatch.fleet.missing
                description: Many disks stopped reporting together, as if a collector died.
              - const: oddwatch.fleet.behind
                description: 'A pipeline cannot keep up: it sheds frames, or alerts are late.'
              - const: oddwatch.fleet.unscored
                description: A source, or a whole pipeline, has long gone without scores.
              - const: oddwatch.fleet.weights
                description: A worker lacks pretrained weights, so its cameras see less.
              - const: oddwatch.fleet.undelivered
                description: A receiver keeps failing. Its alerts wait for it.
              - const: oddwatch.fleet.test
                description: Somebody ran `oddwatch test-alert`. Nothing is wrong.
              title: Kind
              type: string
            subject:
              description: The camera, disk or part of the fleet.
              type: string
            time:
              description: By the subject's own clock, where it has one.
              format: date-time
              type: string
            datacontenttype:
              const: application/json
              type: string
            data:
              properties:
                severity:
                  description: How soon a person should look.
                  oneOf:
                  - const: info
                    description: Worth a record. Nobody needs to act.
                  - const: warning
                    description: Somebody should look.
                  - const: critical
                    description: 'Somebody should act now: there is an intruder, or data is being lost.'
                  title: Severity
                  type: string
                summary:
                  description: One sentence that a person can act on.
                  type: string
                labels:
                  additionalProperties:
                    type: string
                  description: 'The source''s own: from the config for a camera, from its readings for a disk.'
                  type: object
                score:
                  anyOf:
                  - type: number
                  - type: 'null'
                  description: Higher is more anomalous. Null for kinds that have no score.
                threshold:
                  anyOf:
                  - type: number
                  - type: 'null'
                  description: The score at which this source fires.
                box:
                  description: Left, top, right and bottom, as fractions of the picture.
                  items:
                    type: number
                  maxItems: 4
                  minItems: 4
                  type: array
                objects:
                  description: What is in `box`, the surest first. Absent if nothing could be named, which proves
                    nothing.
                  items:
                    description: Something that the object detector found.
                    properties:
                      label:
                        description: Such as `person`, `car` or `dog`.
                        type: string
                      confidence:
                        description: From 0 to 1.
                        type: number
                      box:
                        items:
                          type: number
                        maxItems: 4
                        minItems: 4
                        type: array
                    required:
                    - label
                    - confidence
                    - box
                    title: NamedObject
                    type: object
                  type: array
                thumbnail:
                  description: A JPEG in base64, with masked areas blanked.
                  type: string
                heat:
                  description: Rows of cells over the picture, from 0 (usual) to 255 (at or past the threshold).
                  items:
                    items:
                      type: integer
                    type: array
                  type: array
                attributes:
                  description: 'The disk attributes that moved: `name` went `from` one value `to` another in `seconds`,
                    against what is

                    `usual`. `cause` is medium, cable, heat or telemetry.'
                  items:
                    additionalProperties: true
                    type: object
                  type: array
                sources:
                  description: 'Of a fleet incident: the sources affected, or the first hundred.'
                  items:
                    type: string
                  type: array
                details:
                  description: More evidence, particular to the kind. For a camera, `zone` names the zone that the
                    box is in.
                  additionalProperties: true
                  type: object
                incident:
                  description: The same from firing to resolved.
                  type: string
                sequence:
                  description: Counts an incident's events from 1. The highest is the latest, whatever order they
                    arrive in.
                  minimum: 1
                  type: integer
                status:
                  description: '`firing` comes again if the incident gets worse. `resolved` is final, and has a
                    `reason`.'
                  enum:
                  - firing
                  - resolved
                  type: string
                started:
                  description: The time of the incident's first event.
                  format: date-time
                  type: string
                reason:
                  description: Why an incident was resolved.
                  oneOf:
                  - const: recovered
                    description: The source is back to normal.
                  - const: superseded
                    description: The trouble goes on under another incident, which describes it better.
                  - const: accepted
                    description: 'It now counts as normal: it lasted long enough, or an operator said so.'
                  - const: acknowledged
                    description: An operator knows of it. A new incident opens if it gets worse.
                  - const: disarmed
                    description: The zone is not armed any more. Whatever was in it may still be there.
                  - const: relearning
                    description: The source is being learned anew, so the old judgement no longer holds.
                  - const: retired
                    description: An operator retired, erased or removed the source.
                  - const: ended
                    description: The source is gone, or its replay is over. It may not have recovered.
                  title: Reason
                  type: string
              required:
              - severity
              - summary
              - incident
              - sequence
              - status
              - started
              - labels
              - score
              - threshold
              title: AlertData
              type: object
              if:
                properties:
                  status:
                    const: resolved
              then:
                required:
                - reason
              else:
                not:
                  required:
                  - reason
            position:
              type: string
              description: 'Added by `oddwatch alerts --json`: pass it to `--after` to resume behind this event.'
          required:
          - specversion
          - id
          - source
          - type
          - subject
          - time
          - datacontenttype
          - data
          title: oddwatch alert
          type: object
  heartbeats:
    address: '{prefix}.heartbeats'
    description: While these keep coming, no alert means no trouble.
    parameters:
      prefix:
        description: '`kafka.prefix` in the config.'
        default: oddwatch
    messages:
      heartbeat:
        name: heartbeat
        bindings:
          kafka:
            key:
              type: string
              description: The process.
        payload:
          description: Sent by each process, and only while its scoring works.
          properties:
            specversion:
              const: '1.0'
              type: string
            id:
              type: string
            source:
              type: string
            type:
              const: oddwatch.heartbeat
              type: string
            subject:
              description: 'The process: its host and its id.'
              type: string
            time:
              format: date-time
              type: string
            datacontenttype:
              const: application/json
              type: string
            data:
              properties:
                pipelines:
                  description: What this process scores, or stands by for.
                  items:
                    type: string
                  type: array
                interval:
                  description: Seconds until the next heartbeat.
                  type: number
              required:
              - pipelines
              - interval
              title: Pulse
              type: object
          required:
          - specversion
          - id
          - source
          - type
          - subject
          - time
          - datacontenttype
          - data
          title: Heartbeat
          type: object
operations:
  alerts:
    action: send
    channel:
      $ref: '#/channels/alerts'
  heartbeats:
    action: send
    channel:
      $ref: '#/channels/heartbeats'
