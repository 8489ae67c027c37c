"""Fill in a gradebook file from Canvas, Moodle, Blackboard or Brightspace."""
